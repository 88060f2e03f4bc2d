"""Recording a run and its verdicts in the register."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from rowen.errors import RowenError
from rowen.register.rows import Row, insert
from rowen.register.runs import record_run
from rowen.register.store import Register
from rowen.schemas import runs
from rowen.schemas.lessons import LessonsReport, Signal


class Unfinished(RowenError):
    """A run that failed after it had something to report."""

    def __init__(self, message: str, report: LessonsReport | None = None) -> None:
        super().__init__(message)
        self.report = report


@contextmanager
def recorded(register: Register, report: LessonsReport, dry_run: bool) -> Iterator[None]:
    """Record the run however it ends. A failure carries the report along."""
    try:
        yield
    except RowenError as error:
        if report.signals or report.proposal:
            raise Unfinished(str(error), report) from None
        raise
    finally:
        if not dry_run:
            record(register, report)


def record(register: Register, report: LessonsReport) -> None:
    run = {"run_id": report.run_id, "project": report.project}
    titles = {draft.signal.reference: draft.title for draft in report.drafts}
    verdicts = (
        run | verdict_row(signal) | {"draft": titles.get(signal.reference)}
        for signal in report.signals
    )
    findings = (
        run | {"class": "injection-attempt"} | msgspec.structs.asdict(order)
        for order in report.findings
    )
    summary = Counter(signal.verdict for signal in report.signals)
    with register.commit() as db:
        record_run(
            db, runs.Run("lessons", report.run_id, report.started_at), report.outcome, dict(summary)
        )
        insert(db, "lesson_runs", [run | run_row(report)])
        insert(db, "lesson_verdicts", verdicts)
        insert(db, "lesson_findings", findings)


def run_row(report: LessonsReport) -> Row:
    window = report.window
    return {
        "started_at": report.started_at,
        "trigger": report.trigger,
        "since": window and window.since,
        "head": window and window.head,
        "commits": window.commits if window else 0,
        "signals": len(report.signals),
        "drafts": len(report.drafts),
        "outcome": report.outcome,
        "branch": report.proposal and report.proposal.branch,
        "pull_request": report.pull_request,
    }


def verdict_row(signal: Signal) -> Row:
    columns = (
        (signal, ("source", "reference", "keyword", "subject", "verdict", "reason")),
        (signal.cause, ("kind", "place", "root_cause", "detection", "confidence")),
        (signal.stored, ("store", "location", "quote")),
    )
    return {name: part and getattr(part, name) for part, names in columns for name in names}
