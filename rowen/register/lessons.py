"""The record of each run of `rowen lessons`."""

from rowen.register.rows import insert
from rowen.register.store import Connection
from rowen.schemas.lessons import LessonsReport, Signal


def record_report(db: Connection, report: LessonsReport) -> None:
    run = {"run_id": report.run_id, "project": report.project}
    titles = {draft.signal.reference: draft.title for draft in report.drafts}
    verdicts = (
        run | _verdict_row(signal) | {"draft": titles.get(signal.reference)}
        for signal in report.signals
    )
    findings = (
        run | {"class": "injection-attempt", "reference": order.reference, "quote": order.quote}
        for order in report.findings
    )
    insert(db, "lesson_runs", [run | _run_row(report)])
    insert(db, "lesson_verdicts", verdicts)
    insert(db, "lesson_findings", findings)


def _run_row(report: LessonsReport) -> dict[str, object]:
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


def _verdict_row(signal: Signal) -> dict[str, object]:
    columns = (
        (signal, ("source", "reference", "keyword", "subject", "verdict", "reason")),
        (signal.cause, ("kind", "place", "root_cause", "detection", "confidence")),
        (signal.stored, ("store", "location", "quote")),
    )
    return {name: part and getattr(part, name) for part, names in columns for name in names}
