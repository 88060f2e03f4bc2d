"""Ending a run: marking the trace as processed, and assembling the report."""

from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from rowen import clock
from rowen.engine.dag import task
from rowen.files import edits
from rowen.files.edits import Splice
from rowen.register.evolve import mark_sources_done
from rowen.register.runs import record_run
from rowen.schemas.evolve import EvolveReport
from rowen.tasks.evolve.context import Context, Progress
from rowen.tasks.evolve.distil import Drafts
from rowen.tasks.evolve.trace import parse_trace
from rowen.tasks.evolve.triage import Triage
from rowen.text import counted


@task
def finish_run(
    context: Context, triage: Triage, drafts: Drafts, progress: Progress
) -> EvolveReport:
    report = replace(
        triage.report,
        proposals=list(progress.proposals),
        notes=[*triage.report.notes, *drafts.notes],
        problems=[*drafts.problems, *progress.problems],
    )
    if context.dry_run:
        return report
    still_pending = drafts.still_pending | progress.still_pending
    finished = [entry for entry in triage.entries if entry.identity not in still_pending]
    if left := len(triage.entries) - len(finished):
        report.notes.append(f"Still pending: {counted(left, 'entry', 'entries')}.")
    outcomes = Counter(proposal.outcome for proposal in report.proposals)
    decided = outcomes["approved"] + outcomes["rejected"]
    if traced := [entry.identity for entry in finished if not entry.key]:
        report.processed = _mark_processed(context.project.trace, traced, decided)
    summary = {"entries": report.processed, "proposals": dict(outcomes)}
    with context.register.commit() as db:
        mark_sources_done(db, context.project.name, [entry.key for entry in finished if entry.key])
        record_run(db, context.run, "failed" if report.problems else "completed", summary)
    return report


def _mark_processed(trace: Path, finished: list[str], decided: int) -> int:
    """Replace the finished entries by one PROCESSED line, and return how many there were.

    They are found again by content, since the hook may have changed the file meanwhile.
    """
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

    edits.edit(trace, change)
    return removed
