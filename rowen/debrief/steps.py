"""A step of a review, in the terminal or in the app: taking it, and taking it back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from rowen.errors import RowenError
from rowen.findings.guards import add_guards, switch_back
from rowen.findings.undoing import undo
from rowen.guards.language import read_guards
from rowen.register.decisions import latest_number, list_decisions, load_decision
from rowen.register.guards import load_guards
from rowen.register.store import Connection, Register
from rowen.schemas.decisions import Decision
from rowen.schemas.guards import StoredGuard

ACCEPTED, DISMISSED = "accepted as a suggestion", "dismissed as a suggestion"
Check = Callable[[Connection], None]


class Changed(RowenError):
    """What a person decided on is no longer as they saw it."""


class Deciding(Register):
    """A register that runs a check before a decision, and notes what was decided.

    Both happen under the write lock, so no other debrief or harvest can come between.
    """

    def __init__(self, register: Register, check: Check = lambda db: None) -> None:
        super().__init__(register.home)
        self.check = check
        self.decision: Decision | None = None

    @contextmanager
    def commit(self, rebuild: bool = False) -> Iterator[Connection]:
        with super().commit(rebuild) as db:
            self.check(db)
            before = latest_number(db)
            yield db
            if (number := latest_number(db)) > before:
                self.decision = load_decision(db, number)


class GuardChange(NamedTuple):
    before: StoredGuard
    after: StoredGuard | None
    """None if it was removed."""


def stored_guard(db: Connection, project: str, guard_id: str) -> StoredGuard | None:
    return next((g for g in load_guards(db) if (g.project, g.id) == (project, guard_id)), None)


def take_back(register: Register, step: Decision | GuardChange) -> None:
    if isinstance(step, Decision):
        _undo_decision(register, step)
    else:
        _undo_guard_change(register, *step)


def _undo_decision(register: Register, decision: Decision) -> None:
    def check(db: Connection) -> None:
        # The number of an undone decision goes to the next one.
        stored = {one.number: one.decided_at for one in list_decisions(db)}
        if stored.get(decision.number) != decision.decided_at:
            raise Changed("That was undone elsewhere meanwhile. Nothing was changed.")

    undo(Deciding(register, check), number=decision.number)


def _undo_guard_change(register: Register, before: StoredGuard, after: StoredGuard | None) -> None:
    def check(db: Connection) -> None:
        now = stored_guard(db, before.project, before.id)
        if (now and now.definition) != (after and after.definition):
            raise Changed(f"{before.id} was changed elsewhere meanwhile. Nothing was undone.")

    checked = Deciding(register, check)
    if after:
        switch_back(checked, before)
    else:
        add_guards(checked, before.project, read_guards(before.definition), before.finding_id)
