"""A repository's guards, and the note by which the register knows one."""

import re
from typing import NamedTuple

from rowen.guards.language import BadGuard, Guard, as_toml, guard_of
from rowen.team import RULES_FILE
from rowen.team.rules import Entry

NOTE = re.compile(rf"# (From|Shared in) {re.escape(RULES_FILE)} \((\w+)\)\n")


class Origin(NamedTuple):
    is_own: bool
    """Whether this person wrote the guard and shared it."""
    digest: str
    """That of its entry in the file, at the time."""


def guard_in(entry: Entry) -> Guard:
    try:
        return guard_of({"id": entry.id, **entry.fields})
    except BadGuard as error:
        raise BadGuard(f"{RULES_FILE}: {error}") from None


def definition_of(entry: Entry, is_own: bool) -> str:
    lead = "Shared in" if is_own else "From"
    return f"# {lead} {RULES_FILE} ({entry.digest})\n{as_toml(guard_in(entry))}"


def origin_of(definition: str) -> Origin | None:
    """None for a guard that is only the person's."""
    note = NOTE.match(definition)
    return Origin(note[1] != "From", note[2]) if note else None
