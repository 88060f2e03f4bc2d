"""What the steps of one run share, and the record that it leaves in the register."""

import uuid
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

import msgspec

from rowen import clock
from rowen.dialogue import Person
from rowen.privacy.secrets import redact
from rowen.register.rows import insert
from rowen.register.runs import record_run
from rowen.register.store import Register
from rowen.schemas import runs
from rowen.schemas.learnings import Decision, LearningsReport
from rowen.tasks.learnings.store import Store


class Run:
    def __init__(self, store: Store, register: Register, ttl_days: int, dry_run: bool) -> None:
        self.id = uuid.uuid4().hex
        self.store = store
        self.register = register
        self.ttl_days = ttl_days
        self.dry_run = dry_run
        self.started_at = clock.now()
        self.today = self.started_at.date()
        self.person: Person | None = None
        self.report = store.survey()
        self.report.dry_run = dry_run

    def expiry(self, days: int | None = None) -> str:
        return str(self.today + timedelta(days=days or self.ttl_days))

    def record(self, decisions: Sequence[Decision]) -> None:
        """Call this before the files change. A decision that a rerun repeats is stored once."""
        ids = {decision.entry_id for decision in decisions}
        still_true = (old for old in self.report.decisions if old.entry_id not in ids)
        self.report.decisions = [*still_true, *decisions]
        if self.dry_run or not decisions:
            return
        about = {
            "run_id": self.id,
            "decided_at": clock.now(),
            "store": self.report.store,
            "skill": self.report.skill,
        }
        rows = [about | redacted(decision) for decision in decisions]
        with self.register.commit() as db:
            db.execute(
                """DELETE FROM learning_decisions
                   WHERE store = ? AND list_contains(?, entry_id || disposition)""",
                [self.report.store, [each.entry_id + each.disposition for each in decisions]],
            )
            insert(db, "learning_decisions", rows)

    def finish(self) -> LearningsReport:
        if not self.dry_run and (self.report.decisions or self.report.problems):
            summary = Counter(decision.disposition for decision in self.report.decisions)
            outcome = "failed" if self.report.problems else "completed"
            with self.register.commit() as db:
                record_run(
                    db, runs.Run("learnings", self.id, self.started_at), outcome, dict(summary)
                )
        return self.report


def redacted(decision: Decision) -> dict[str, object]:
    row = msgspec.structs.asdict(decision)
    texts = ("slug", "text", "reason", "preference")
    return row | {name: redact(row[name]) for name in texts if row[name]}
