"""Ending a run: marking the trace as processed, and assembling the report."""

from collections import Counter

from msgspec.structs import asdict, replace

from rowen import clock
from rowen.engine.dag import task
from rowen.files import edits
from rowen.files.edits import Splice
from rowen.register.runs import record_run
from rowen.schemas.evolve import EvolveReport, Triaged
from rowen.tasks.evolve.context import Context, Progress, Result
from rowen.tasks.evolve.distil import Drafts
from rowen.tasks.evolve.trace import parse_trace
from rowen.tasks.evolve.triage import FoundOverlaps, Trace, Triage, entry_priority
from rowen.text import counted


class Processed(Result, frozen=True):
    entries: int = 0


@task
def mark_processed(
    context: Context, triage: Triage, drafts: Drafts, progress: Progress
) -> Processed:
    """Replace the finished entries by one PROCESSED line.

    They are found again by content, since the hook may have changed the file meanwhile.
    """
    if context.dry_run:
        return Processed()
    still_pending = drafts.still_pending | progress.still_pending
    finished = [entry.identity for entry in triage.entries if entry.identity not in still_pending]
    decided = sum(each.outcome in ("approved", "rejected") for each in progress.proposals)
    removed = 0

    def change(text: str) -> list[Splice]:
        nonlocal removed
        wanted = Counter(finished)
        removals = []
        for entry in parse_trace(text):
            if entry.status == "pending" and wanted[entry.identity]:
                wanted[entry.identity] -= 1
                has_blank_line = text.startswith("\n", entry.end)
                removals.append(Splice(entry.start, entry.end + has_blank_line))
        if removed := len(removals):
            tags = f"ts:{clock.now():%Y-%m-%dT%H:%M:%SZ} entries:{removed} proposals:{decided}"
            removals[0] = removals[0]._replace(text=f"<!-- PROCESSED {tags} -->\n\n")
        return removals

    edits.edit(context.project.trace, change)
    left = len(triage.entries) - len(finished)
    notes = [f"Still pending: {counted(left, 'entry', 'entries')}."] if left else []
    return Processed(removed, notes=notes)


@task
def report_triage(
    context: Context, trace: Trace, triage: Triage, overlaps: FoundOverlaps
) -> EvolveReport:
    """The report of all that needs no model."""
    return EvolveReport(
        project=str(context.project.root),
        dry_run=context.dry_run,
        expired=trace.expired,
        invalidated=trace.invalidated,
        pending=triage.pending,
        triage=[
            Triaged(
                entry_priority(entry), entry["timestamp"], [each.slug for each in entry.snapshots]
            )
            for entry in triage.entries
        ],
        counts={name: len(pairs) for name, pairs in asdict(overlaps.pairs).items()},
        overlaps=overlaps.pairs,
        notes=[*trace.notes, *triage.notes, *overlaps.notes],
    )


@task
def finish_run(
    context: Context, report: EvolveReport, drafts: Drafts, progress: Progress, processed: Processed
) -> EvolveReport:
    """Add the proposals to the report, and record the run."""
    report = replace(report, proposals=list(progress.proposals), processed=processed.entries)
    report = with_messages(report, drafts, progress, processed)
    if not context.dry_run:
        outcomes = Counter(proposal.outcome for proposal in report.proposals)
        summary = {"entries": report.processed, "proposals": dict(outcomes)}
        with context.register.commit() as db:
            record_run(db, context.run, "failed" if report.problems else "completed", summary)
    return report


def with_messages(report: EvolveReport, *results: Result) -> EvolveReport:
    return replace(
        report,
        notes=report.notes + [note for result in results for note in result.notes],
        problems=report.problems + [problem for result in results for problem in result.problems],
    )
