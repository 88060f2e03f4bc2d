"""The guard file: reading it, writing it, and compiling a guard for the hooks."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, Literal

import msgspec
from msgspec import Struct

from rowen.errors import RowenError
from rowen.files.toml import BadToml, read_toml, toml_value
from rowen.guards.backtracking import BadPattern
from rowen.guards.patterns import act_pattern, text_pattern
from rowen.text import clip, one_line, printable

MAX_FILE_CHARACTERS = 1_000_000
MAX_SAY_CHARACTERS = 1_000
MAX_PATTERNS = 50
ID = re.compile(r"\w[\w.-]{0,79}")
LISTS = ("call", "after", "unless")
KEYS = ("id", "call", "text", "after", "unless", "branch", "then", "say")


class BadGuard(RowenError):
    """A guard, or its file, that cannot be used as it is written."""


class Guard(Struct, frozen=True, omit_defaults=True):
    id: str
    say: str
    call: tuple[str, ...] = ()
    """The acts that set it off. Without any, it fires at a stop."""
    text: str = ""
    after: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    branch: str = ""
    then: Literal["remind", "block"] = "remind"


def read_guards(text: str) -> list[Guard]:
    """The guards of a TOML file. One fault refuses the whole file."""
    guards = [guard_of(table, number) for number, table in enumerate(_tables(text), 1)]
    seen = set()
    for guard in guards:
        if guard.id.lower() in seen:
            raise BadGuard(f"Two guards have the id `{guard.id}`. Give each its own.")
        seen.add(guard.id.lower())
    return guards


def guard_of(table: Mapping[str, object], number: int = 1) -> Guard:
    """A checked guard from its fields. `number` names it in an error if it has no id."""
    given = next((value for key, value in table.items() if key.strip().lower() == "id"), None)
    name = f"Guard `{_shown(given)}`" if given and isinstance(given, str) else f"Guard {number}"
    try:
        guard = Guard(**_fields(table))
        _check_sense(guard)
    except BadGuard as error:
        raise BadGuard(f"{name}: {error}") from None
    compiled(guard)
    return guard


def compiled(guard: Guard) -> dict[str, Any]:
    """The guard as plain JSON for `check` and `screen`. Refuses a bad or slow pattern."""
    result: dict[str, Any] = {"id": guard.id, "say": guard.say, "then": guard.then}
    key = source = ""
    try:
        for key in LISTS:
            result[key] = []
            for source in getattr(guard, key):
                result[key].append(act_pattern(source))
        on_edits = any(pattern["kind"] == "edit" for pattern in result["call"])
        for key, source in (("text", guard.text), ("branch", guard.branch)):
            result[key] = text_pattern(source, on_edits and key == "text") if source else None
    except BadPattern as error:
        raise BadGuard(
            f"Guard `{guard.id}`: the pattern '{_shown(source)}' in `{key}` {error}."
        ) from None
    return result


def as_toml(guards: Guard | Iterable[Guard]) -> str:
    """A file that `read_guards` reads back as the same guards."""
    tables = []
    for guard in [guards] if isinstance(guards, Guard) else guards:
        fields = msgspec.to_builtins(guard)
        lines = [f"{key} = {toml_value(fields[key])}\n" for key in KEYS if fields.get(key)]
        tables.append("".join(["[[guard]]\n", *lines]))
    return "\n".join(tables)


def _tables(text: str) -> list[dict[str, object]]:
    if len(text) > MAX_FILE_CHARACTERS:
        raise BadGuard(f"A guard file may have at most {MAX_FILE_CHARACTERS:,} characters.")
    try:
        document = read_toml(text, "guard")
    except BadToml as error:
        raise BadGuard(str(error)) from None
    if "say" in map(str.lower, document) and not {"guard", "guards"} & {*map(str.lower, document)}:
        return [document]
    tables = []
    for key, value in document.items():
        found = value if isinstance(value, list) else [value]
        if key.lower() not in ("guard", "guards") or not all(isinstance(t, dict) for t in found):
            raise BadGuard(f"`{_shown(key)}` is outside any guard. Begin each with [[guard]].")
        tables += found
    if not tables:
        raise BadGuard("There is no guard in this file. Begin each with [[guard]].")
    return tables


def _fields(table: Mapping[str, object]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for given, value in table.items():
        key = given.strip().lower()
        if key not in KEYS:
            close = get_close_matches(key, KEYS, 1)
            hint = f"Did you mean `{close[0]}`?" if close else f"The keys are {', '.join(KEYS)}."
            raise BadGuard(f"`{_shown(given)}` is not a key of a guard. {hint}")
        if key in fields:
            raise BadGuard(f"`{key}` is given twice.")
        fields[key] = _patterns(key, value) if key in LISTS else _text(key, value)
    for key, meaning in (("id", "a short name"), ("say", "what the agent is told")):
        if not fields.get(key):
            raise BadGuard(f"it needs `{key}`: {meaning}.")
    return fields


def _patterns(key: str, value: object) -> tuple[str, ...]:
    values = [value] if isinstance(value, str) else value
    if not isinstance(values, list | tuple) or not all(isinstance(one, str) for one in values):
        raise BadGuard(f"`{key}` must be a list of patterns, such as ['run ^git push'].")
    if len(values) > MAX_PATTERNS:
        raise BadGuard(f"`{key}` has more than {MAX_PATTERNS} patterns.")
    return tuple(one.lstrip().rstrip("\n") for one in values)


def _text(key: str, value: object) -> str:
    if not isinstance(value, str):
        advice = " Join several with |." if key in ("text", "branch") else ""
        raise BadGuard(f"`{key}` must be one text in quotes.{advice}")
    if key == "text":
        return value.strip("\n")
    return value.strip().lower() if key == "then" else value.strip()


def _check_sense(guard: Guard) -> None:
    if not ID.fullmatch(guard.id):
        raise BadGuard("`id` must be at most 80 letters, digits, dots and dashes, with no space.")
    if len(guard.say) > MAX_SAY_CHARACTERS:
        raise BadGuard(f"`say` is longer than {MAX_SAY_CHARACTERS:,} characters.")
    if guard.then not in ("remind", "block"):
        raise BadGuard(f'`then` must be "remind" or "block", not "{_shown(guard.then)}".')
    if guard.then == "block" and not guard.call:
        raise BadGuard("a block needs `call`, the acts to deny. At a stop a guard only reminds.")
    if guard.branch and not (guard.call or guard.after):
        raise BadGuard("`branch` needs `call` or `after`, the acts whose branch it checks.")


def _shown(text: str) -> str:
    return clip(one_line(printable(text)), 80)
