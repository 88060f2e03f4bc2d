"""Changing JSON text, and leaving the rest of it, with any comments, exactly as it was written."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

SPACE = re.compile(r"\s*")
PUNCTUATION = re.compile(r"[\s,:]*")
REST_OF_LINE = re.compile(r"[ \t]*(?=\n)")
INDENT = re.compile(r"^[ \t]+(?=\S)", re.MULTILINE)
STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*[\s\S]*?\*/')

Keys = Sequence[str | int]
"""The path from the top of a document to one of its values."""


class Member(NamedTuple):
    """Where an item of an array, or a key and its value, is in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


class Container(NamedTuple):
    """An object or an array: where its brackets are, and its members."""

    opening: int
    closing: int
    members: list[Member]


def without_comments(text: str) -> str:
    """Blanks take their place, so every offset stays the same."""
    return STRING_OR_COMMENT.sub(lambda found: found[1] or " " * len(found[0]), text)


def is_blank(text: str) -> bool:
    return not without_comments(text).strip()


def empty_containers(text: str, places: Sequence[Keys]) -> dict[str, str]:
    """Those at `places` that hold only blanks, in the form that `without` keeps."""
    insides = {}
    for keys in [] if is_blank(text) else places:
        found = container(text, keys)
        insides[pointer(keys)] = text[found.opening + 1 : found.closing]
    return {place: inside for place, inside in insides.items() if not inside.strip()}


def with_added(text: str, keys: Keys, value: object) -> str:
    """`text` with a new last member, laid out like its neighbours. `keys` ends in its own key."""
    bare = without_comments(text)
    opening, closing, members = container(text, keys[:-1])
    unit = found[0] if (found := INDENT.search(bare)) else "  "
    name = f"{json.dumps(keys[-1])}: " if text[opening] == "{" else ""
    if members:
        lead = text[len(text[: members[0].start].rstrip()) : members[0].start]
        lead = lead[max(lead.rfind("\n"), 0) :]
        end = members[-1].end
        # A comment at the end of a line stays with that line.
        at = len(text[: skip(REST_OF_LINE, bare, end)].rstrip()) if "\n" in lead else end
        before, after = f"{text[:end]},{text[end:at]}", text[at:]
    else:
        outer = "\n" + unit * (len(keys) - 1)
        lead = outer + unit
        before = text[:closing].rstrip()
        after = outer + text[closing:] if len(before) == opening + 1 else text[len(before) :]
    written = json.dumps(value, indent=unit if "\n" in lead else None, ensure_ascii=False)
    return before + lead + name + written.replace("\n", lead) + after


def with_replaced(text: str, keys: Keys, value: str) -> str:
    members = container(text, keys[:-1]).members
    old = members[_last_index(members, keys[-1])]
    return text[: old.value_start] + json.dumps(value, ensure_ascii=False) + text[old.end :]


def without(text: str, keys: Keys, kept: Mapping[str, str]) -> str:
    """`text` less one member, and less each container that this leaves empty.

    A container stays if it holds a comment, or if `kept` has its `pointer`, with the blanks that
    are to be between its brackets.
    """
    opening, closing, members = container(text, keys[:-1])
    at = _last_index(members, keys[-1])
    before, after = text[: members[at].start], text[members[at].end :]
    if at < len(members) - 1:
        comma = without_comments(after).index(",")
        return before + (after[:comma] + after[comma + 1 :]).lstrip()
    # The line break before it stays if what follows would else become part of a comment.
    if REST_OF_LINE.match(after) or without_comments(before.rstrip() + ",").endswith(","):
        before = before.rstrip()
    if at:
        comma = without_comments(before).rindex(",")
        return before[:comma] + before[comma + 1 :] + after
    if before[opening + 1 :].strip() or text[members[at].end : closing].strip():
        return before + after
    if len(keys) > 1 and pointer(keys[:-1]) not in kept:
        return without(text, keys[:-1], kept)
    return text[: opening + 1] + kept.get(pointer(keys[:-1]), "") + text[closing:]


def pointer(keys: Keys) -> str:
    return "".join(f"/{key}" for key in keys)


def container(text: str, keys: Keys) -> Container:
    bare = without_comments(text)
    found = _container_at(bare, skip(SPACE, bare, 0))
    for key in keys:
        found = _container_at(bare, found.members[_last_index(found.members, key)].value_start)
    return found


def _container_at(text: str, opening: int) -> Container:
    decode = json.JSONDecoder().raw_decode
    members: list[Member] = []
    end = opening + 1
    while text[start := skip(PUNCTUATION, text, end)] not in "]}":
        key, key_end = decode(text, start) if text[opening] == "{" else (len(members), start)
        value_start = skip(PUNCTUATION, text, key_end)
        _, end = decode(text, value_start)
        members.append(Member(key, start, value_start, end))
    return Container(opening, start, members)


def _last_index(members: list[Member], key: str | int) -> int:
    """When a key is given twice, JSON parsers take the last."""
    return max(at for at, member in enumerate(members) if member.key == key)


def skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at
