"""The options that set how a run goes, and whether it has a person to ask."""

import sys

from rowen.dialogue import Person, Terminal
from rowen.errors import UsageError
from rowen.schemas.learnings import LONGEST_TTL_DAYS

WITHOUT_A_TERMINAL = "`rowen learnings --unattended` applies what is safe and defers the rest."


def check_options(unattended: bool, to_skill: bool, ttl_days: int, backlog: int) -> None:
    if unattended and to_skill:
        raise UsageError("--to-skill needs a person: an unattended run never edits a skill.")
    if not 1 <= ttl_days <= LONGEST_TTL_DAYS:
        raise UsageError(f"--ttl-days must be from 1 to {LONGEST_TTL_DAYS}.")
    if backlog < 0:
        raise UsageError("--backlog cannot be negative.")


def find_person(person: Person | None, is_needed: bool) -> Person | None:
    """With nothing to decide, a missing terminal is no error."""
    if person is None and (is_needed or sys.stdin.isatty()):
        return Terminal(WITHOUT_A_TERMINAL)
    return person
