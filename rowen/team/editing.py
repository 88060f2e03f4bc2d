"""Changing the text of `.rowen/rules.toml` table by table, so that its comments and order stay."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from rowen.errors import RowenError
from rowen.files.edits import at_end, spliced
from rowen.files.toml import toml_value
from rowen.team import RULES_FILE
from rowen.team.rules import KINDS, Entry, read_entries, wording

HEADER = """\
# What this team's coding agents are told. Edit it as you like, then run `rowen sync`.
# To take a rule back, give it `retracted = true`: one that is only deleted may be shared again.
"""
TABLE_START = re.compile(r"^(?=[ \t]*\[\[?[ \t]*(?:rule|guard)s?[ \t]*\])", re.M | re.I)


def with_entry(text: str, entry: Entry, reason: str = "") -> str:
    """The file with this entry in place of the one of its id, or else at the end."""
    values: dict[str, Any] = {"id": entry.id}
    if entry.retracted:
        values |= {"was": entry.was} if entry.was else {}
        values["retracted"] = reason or True
    else:
        values |= ({"rule": entry.rule} if entry.rule else {}) | entry.fields
    others = [one for one in read_entries(text) if one[:2] != entry[:2]]
    if len(others) == len(read_entries(text)):
        text = text or HEADER
        # With the id in its first line, git never shares that line between two new tables.
        lines = [f"[[{entry.kind}]] # {entry.id}"]
        lines += (f"{key} = {toml_value(value)}" for key, value in values.items())
        text = spliced(text, [at_end(text, "\n".join(lines) + "\n")])
    else:
        text = "".join(_changed(part, entry, values) for part in TABLE_START.split(text))
    with suppress(RowenError):
        found = {one[:2]: one for one in read_entries(text)}
        now = found.pop(entry[:2], None)
        is_done = now and (now.retracted if entry.retracted else now.fields == entry.fields)
        if is_done and found.keys() == {one[:2] for one in others}:
            return text
    raise RowenError(
        f"{RULES_FILE} is laid out in a way that Rowen cannot edit. "
        "Begin each rule with a line [[rule]], and each guard with [[guard]]."
    )


def _changed(part: str, entry: Entry, values: Mapping[str, Any]) -> str:
    try:
        document = tomlkit.parse(part)
    except TOMLKitError:
        return part
    for name, found in document.items():
        table = found[0] if isinstance(found, list) and found else found
        if KINDS.get(name.lower()) != entry.kind or not isinstance(table, dict):
            continue
        keys = {key.strip().lower(): key for key in table}
        given = {key: str(table[keys[key]]).strip() for key in ("id", "text") if key in keys}
        if (given.get("id") or wording(given.get("text", ""))) != entry.id:
            continue
        comments = ""
        for key in sorted(keys.keys() - values.keys()):
            if comment := table.item(keys[key]).trivia.comment:  # type: ignore[attr-defined]
                comments += f"{comment}\n"
            del table[keys[key]]
        for key in keys.keys() & values.keys():
            if table[keys[key]] != values[key]:
                table[keys[key]] = values[key]
        # New keys go right under the header, since the last comments may be the next table's.
        head, _, rest = tomlkit.dumps(document).partition("\n")
        new = (f"{key} = {toml_value(value)}\n" for key, value in values.items() if key not in keys)
        return "".join([head, "\n", comments, *new, rest])
    return part
