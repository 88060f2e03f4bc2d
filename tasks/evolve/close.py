"""Replacing the analysed trace entries by one PROCESSED line."""

from collections import Counter

from rowen import clock
from rowen.engine.dag import task
from rowen.files import edits
from rowen.files.edits import Splice
from rowen.tasks.evolve.run import Run
from rowen.tasks.evolve.trace import TraceEntry, parse_trace
from rowen.text import counted


def mark_processed(run: Run, analysed: list[TraceEntry]) -> None:
    """Entries are found again by content, since the hook may have changed the file meanwhile."""
    finished = [entry.identity for entry in analysed if entry.identity not in run.still_pending]
    decided = sum(each.outcome in ("approved", "rejected") for each in run.report.proposals)

    def change(text: str) -> list[Splice]:
        wanted = Counter(finished)
        removals = []
        for entry in parse_trace(text):
            if entry.status == "pending" and wanted[entry.identity]:
                wanted[entry.identity] -= 1
                has_blank_line = text.startswith("\n", entry.end)
                removals.append(Splice(entry.start, entry.end + has_blank_line))
        run.report.processed = len(removals)
        if removals:
            tags = (
                f"ts:{clock.now():%Y-%m-%dT%H:%M:%SZ} entries:{len(removals)} proposals:{decided}"
            )
            removals[0] = removals[0]._replace(text=f"<!-- PROCESSED {tags} -->\n\n")
        return removals

    edits.edit(run.project.trace, change)
    if left := len(analysed) - len(finished):
        run.report.notes.append(f"Still pending: {counted(left, 'entry', 'entries')}.")


close = task(mark_processed)
