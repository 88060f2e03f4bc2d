"""Adding to and removing from JSON text, leaving the rest of it exactly as it was written."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

SPACE = re.compile(r"\s*")
PUNCTUATION = re.compile(r"[\s,:]*")
INDENT = re.compile(r"^[ \t]+(?=\S)", re.MULTILINE)

Keys = Sequence[str | int]
"""The path from the top of a document to one of its values."""


class Member(NamedTuple):
    """Where an item of an array, or a key and its value, is in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


def with_added(text: str, keys: Keys, value: object) -> str:
    """`text` with a new last member, laid out like its neighbours. `keys` ends in its own key."""
    opening, members = container(text, keys[:-1])
    unit = found[0] if (found := INDENT.search(text)) else "  "
    name = f"{json.dumps(keys[-1])}: " if text[opening] == "{" else ""
    if members:
        lead = text[opening + 1 : members[0].start]
        lead = lead[max(lead.rfind("\n"), 0) :]
        start = end = members[-1].end
        before, after = ",", ""
    else:
        start, end = opening + 1, skip(SPACE, text, opening + 1)
        before, after = "", "\n" + unit * (len(keys) - 1)
        lead = after + unit
    written = json.dumps(value, indent=unit if "\n" in lead else None, ensure_ascii=False)
    member = name + written.replace("\n", lead)
    return f"{text[:start]}{before}{lead}{member}{after}{text[end:]}"


def without(text: str, keys: Keys) -> str:
    """`text` less one member, and less each container that this leaves empty."""
    opening, members = container(text, keys[:-1])
    at = _last_index(members, keys[-1])
    if at:
        return text[: members[at - 1].end] + text[members[at].end :]
    if len(members) > 1:
        return text[: members[0].start] + text[members[1].start :]
    if len(keys) > 1:
        return without(text, keys[:-1])
    return text[: opening + 1] + text[skip(SPACE, text, members[0].end) :]


def container(text: str, keys: Keys) -> tuple[int, list[Member]]:
    """Where an object or an array opens, and its members."""
    opening = skip(SPACE, text, 0)
    for key in keys:
        members = _members_at(text, opening)
        opening = members[_last_index(members, key)].value_start
    return opening, _members_at(text, opening)


def _members_at(text: str, opening: int) -> list[Member]:
    decode = json.JSONDecoder().raw_decode
    members: list[Member] = []
    end = opening + 1
    while text[start := skip(PUNCTUATION, text, end)] not in "]}":
        key, key_end = decode(text, start) if text[opening] == "{" else (len(members), start)
        value_start = skip(PUNCTUATION, text, key_end)
        _, end = decode(text, value_start)
        members.append(Member(key, start, value_start, end))
    return members


def _last_index(members: list[Member], key: str | int) -> int:
    """When a key is given twice, JSON parsers take the last."""
    return max(at for at, member in enumerate(members) if member.key == key)


def skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at
