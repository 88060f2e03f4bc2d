"""Assembling a run's report from the results of its steps, and recording it."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from rowen.errors import RowenError
from rowen.models.budget import Spend
from rowen.privacy.leaks import LeakCheck
from rowen.register.lessons import record_report
from rowen.register.runs import record_run
from rowen.schemas.lessons import (
    Drafted,
    LessonsReport,
    Order,
    Outcome,
    Proposal,
    PullRequest,
    Scan,
    Window,
)
from rowen.schemas.runs import Value
from rowen.tasks.lessons.screening import public_line
from rowen.tasks.lessons.setup import Setup
from rowen.tasks.lessons.stores import StoredLessons


class Unfinished(RowenError):
    """A run that failed after it had something to report."""

    def __init__(self, message: str, report: LessonsReport | None = None) -> None:
        super().__init__(message)
        self.report = report


class Note(Value, frozen=True):
    text: str


Result = Note | Window | StoredLessons | Scan | Drafted | Spend | Proposal | PullRequest | Outcome


def report_and_record(setup: Setup, results: Iterable[Result], dry_run: bool) -> LessonsReport:
    """The run is recorded however it ends, and a failure carries the report so far."""
    report = setup.report
    try:
        for result in results:
            report = with_result(report, result, setup.leaks)
    except RowenError as error:
        if report.signals or report.proposal:
            raise Unfinished(str(error), report) from None
        raise
    finally:
        if not dry_run:
            record(setup, report)
    return report


def with_result(report: LessonsReport, result: Result, leaks: LeakCheck) -> LessonsReport:
    match result:
        case Note():
            return replace(report, notes=[*report.notes, result.text])
        case Window():
            return replace(report, window=result)
        case StoredLessons():
            return replace(report, stores=dict(Counter(each.store for each in result.passages)))
        case Scan():
            return replace(report, signals=result.signals, findings=_public_orders(result, leaks))
        case Drafted():
            return replace(with_result(report, result.scan, leaks), drafts=result.drafts)
        case Spend():
            return replace(report, spend=str(result))
        case Proposal():
            return replace(report, proposal=result)
        case PullRequest():
            return replace(report, pull_request=result.address)
        case _:
            return replace(report, outcome=result)


def _public_orders(scan: Scan, leaks: LeakCheck) -> list[Order]:
    orders = (
        Order(public_line(order.reference, leaks), public_line(order.quote, leaks))
        for order in scan.orders
    )
    return list(dict.fromkeys(orders))


def record(setup: Setup, report: LessonsReport) -> None:
    verdicts = Counter(signal.verdict for signal in report.signals)
    with setup.register.commit() as db:
        record_run(db, setup.record, report.outcome, dict(verdicts))
        record_report(db, report)
