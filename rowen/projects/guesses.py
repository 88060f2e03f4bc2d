"""Projects that may be one repository. Only a person joins them."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from rowen.home import Home
from rowen.projects.joins import is_repository, name_of
from rowen.projects.layouts import checkout_of, is_user_home, pool_of
from rowen.projects.remotes import is_remote


def guess_groups(places: Collection[tuple[str, str, str]]) -> list[list[str]]:
    """From each project, directory and identity. A group starts with the name to keep."""
    at: dict[str, set[str]] = defaultdict(set)
    with_remote, repositories = set(), set()
    for project, directory, identity in places:
        folder = checkout_of(directory)
        # A command would take a leading hyphen for a flag.
        if not (is_user_home(folder) or project.startswith("-")):
            at[folder].add(project)
            if is_remote(identity):
                with_remote.add(project)
            if is_repository(identity):
                repositories.add(project)

    alike = defaultdict(set)
    for folder, projects in at.items():
        for project in projects:
            name = project if project in repositories else _likely_name(folder, at, repositories)
            alike[name_of(name)].add(project)
    groups = {frozenset(projects) for projects in at.values()}
    for projects in alike.values():
        # A name alone is no reason to think that two remotes are one repository.
        rest = frozenset(projects - with_remote)
        groups |= {rest | {one} for one in projects & with_remote} or {rest}
    groups = {group for group in groups if len(group) > 1}

    def rank(project: str) -> tuple[bool, bool, bool, int, str]:
        is_pool = bool(pool_of(f"{project}/x/x"))
        return (
            project not in with_remote,
            project not in repositories,
            is_pool,
            len(project),
            project,
        )

    widest = (group for group in groups if not any(group < other for other in groups))
    return sorted(sorted(group, key=rank) for group in widest)


def _likely_name(folder: str, at: Mapping[str, set[str]], repositories: set[str]) -> str:
    """That of a folder's pool, or, if it is gone, of a checkout beside or above it."""
    if pool := pool_of(folder):
        return pool.name
    if not os.path.isdir(folder):
        for cut in re.finditer(r"[-_./]", folder):
            near = at.get(folder[: cut.start()], set())
            if known := near & repositories:
                return min(known)
            if near and "/" not in folder[cut.start() :]:
                return min(near)
    return min(at[folder] - repositories)


def advice(group: Sequence[str], home: Home) -> str:
    """The guess, and on a line of its own the command that acts on it."""
    flags = [] if home.path == Home().path else ["--home", str(home.path)]
    return (
        f"{len(group)} projects may be one repository, and are kept apart. If they are one, run:\n"
        f"  {shlex.join(['rowen', 'join', *group, *flags])}"
    )
