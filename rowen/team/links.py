"""What this person has shared: by it, their rewording is told from the team's."""

import json
from contextlib import suppress
from typing import NamedTuple

from rowen.files import write_atomically
from rowen.home import Home
from rowen.team.rules import Entry, digest_of, wording
from rowen.text.polarity import say_the_same


class Link(NamedTuple):
    entry_id: str
    digest: str = ""
    """Of the person's own wording at the last sync. Empty once they have retracted it."""


def load_links(home: Home) -> dict[str, Link]:
    """By finding id or `guard_key`. Without them, the team's wording always holds."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        return {key: Link(*one) for key, one in json.loads(home.team_links.read_bytes()).items()}
    return {}


def save_links(home: Home, links: dict[str, Link]) -> None:
    if (merged := load_links(home) | links) != load_links(home):
        write_atomically(home.team_links, json.dumps(merged))


def guard_key(project: str, guard_id: str) -> str:
    return digest_of(f"{project}\0{guard_id}")


def rule_for(
    entries: list[Entry], finding_id: str, text: str, links: dict[str, Link]
) -> Entry | None:
    """The team's rule, standing or retracted, that a person's own finding is or repeats."""
    rules = sorted((one for one in entries if one.kind == "rule"), key=lambda one: one.retracted)
    ids, words = (finding_id, links.get(finding_id, Link("")).entry_id), wording(text)
    return next((one for one in rules if one.id in ids), None) or next(
        (one for one in rules if one.was == words or say_the_same(one.text, text)), None
    )
