"""What each task of a run is given, and how their results become its report."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path

from msgspec.structs import replace

from rowen.engine.dag import task
from rowen.privacy.secrets import redact
from rowen.register.learnings import record_decisions
from rowen.register.runs import record_run
from rowen.register.store import Register
from rowen.schemas.learnings import Decision, LearningsReport, SkillEdit, Unverified
from rowen.schemas.runs import Run, Value
from rowen.tasks.learnings.entries import Entry
from rowen.tasks.learnings.store import Store


class Context(Value, frozen=True):
    run: Run
    store: Store
    register: Register
    ttl_days: int
    dry_run: bool
    skill: str | None = None
    """The name of the skill that candidates are verified against, once it has been read."""
    skill_root: Path | None = None
    """The project that the skill belongs to. None if it is used in all."""

    @property
    def today(self) -> date:
        return self.run.started_at.date()

    def expiry(self, days: int | None = None) -> str:
        return str(self.today + timedelta(days=days or self.ttl_days))

    def conventions(self) -> list[Entry]:
        """The skill's live conventions."""
        live = self.store.live_conventions(self.today)
        return [entry for entry in live if not self.skill or entry.is_for(self.skill)]

    def record(self, decisions: Sequence[Decision], log: Path | None = None) -> None:
        """Call this before the files change, so that a kill loses no decision."""
        if decisions and not self.dry_run:
            redacted = [_redact_decision(decision) for decision in decisions]
            with self.register.commit() as db:
                record_decisions(db, self.run, str(log or self.store.path), self.skill, redacted)


class Result(Value, frozen=True, kw_only=True):
    """What one task adds to the report."""

    decisions: Sequence[Decision] = ()
    unverified: Sequence[Unverified] = ()
    edits: Sequence[SkillEdit] = ()
    not_reached: int = 0
    next_steps: Sequence[str] = ()
    notes: Sequence[str] = ()
    problems: Sequence[str] = ()


@task
def finish_run(
    context: Context, counts: LearningsReport, results: Sequence[Result]
) -> LearningsReport:
    """Assemble the report. The run is recorded if it decided something or had a problem."""
    report = replace(
        counts,
        skill=context.skill,
        dry_run=context.dry_run,
        not_reached=sum(result.not_reached for result in results),
        decisions=_latest_decisions(results),
        unverified=[each for result in results for each in result.unverified],
        edits=[edit for result in results for edit in result.edits],
        next_steps=[step for result in results for step in result.next_steps],
        notes=[note for result in results for note in result.notes],
        problems=[problem for result in results for problem in result.problems],
    )
    if not context.dry_run and (report.decisions or report.problems):
        summary = dict(Counter(decision.disposition for decision in report.decisions))
        with context.register.commit() as db:
            record_run(db, context.run, "failed" if report.problems else "completed", summary)
    return report


def _latest_decisions(results: Sequence[Result]) -> list[Decision]:
    """A later decision about an entry replaces an earlier one, as a person's does a deferral."""
    decisions: list[Decision] = []
    for result in results:
        ids = {decision.entry_id for decision in result.decisions}
        decisions = [*(old for old in decisions if old.entry_id not in ids), *result.decisions]
    return decisions


def _redact_decision(decision: Decision) -> Decision:
    return replace(
        decision,
        slug=redact(decision.slug),
        text=redact(decision.text),
        reason=redact(decision.reason),
        preference=decision.preference and redact(decision.preference),
    )
