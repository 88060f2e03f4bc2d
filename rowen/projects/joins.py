"""Folders that git can no longer speak for, placed by what other sessions knew."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

from rowen.files import write_atomically
from rowen.home import Home
from rowen.projects.layouts import checkout_of, pool_of
from rowen.projects.remotes import is_remote

Joins = Mapping[str, str]
"""The identity that a folder, or a pool's key, stands for."""


def find_joins(places: Iterable[tuple[str, str]]) -> Joins:
    """From each session's directory and identity. What two repositories share joins neither."""
    seen = {(checkout_of(directory), identity) for directory, identity in places if directory}
    remotes = defaultdict(set)
    for folder, identity in seen:
        if is_remote(identity):
            remotes[folder].add(identity)
    joins = {folder: min(names) for folder, names in remotes.items() if len(names) == 1}

    names = {name_of(identity) for _, identity in seen if not pool_of(identity)}
    pools: dict[str, set[str]] = defaultdict(set)
    owners: dict[str, set[str]] = defaultdict(set)
    for folder, identity in seen:
        if (pool := pool_of(folder)) and (pool.is_known_layout or name_of(pool.name) in names):
            pools[pool.key].add(pool.folder)
            if not pool_of(identity):
                owners[pool.key].add(joined(identity, joins))
    return joins | {key: min(owners[key] or pools[key]) for key in pools if len(owners[key]) < 2}


def joined(identity: str, joins: Joins) -> str:
    if is_repository(identity):
        return identity
    pool = pool_of(identity)
    return joins.get(identity) or joins.get(pool.key if pool else "", identity)


def is_repository(identity: str) -> bool:
    """Whether git has vouched for an identity."""
    return is_remote(identity) or os.path.isdir(f"{identity}/.git")


def name_of(identity: str) -> str:
    """The last part, without what people vary."""
    return identity.rpartition("/")[2].lower().replace("-", "").replace("_", "")


def load_joins(home: Home) -> Joins:
    """As last exported, for those that do not open the register."""
    with suppress(OSError, ValueError):
        return dict(json.loads(home.joins.read_bytes()))
    return {}


def export_joins(home: Home, joins: Joins) -> None:
    # A new file makes the hook look its folders up again.
    if joins != load_joins(home):
        write_atomically(home.joins, json.dumps(joins))
