"""Choosing the candidates that a run verifies."""

from rowen.engine.dag import task
from rowen.files import edits
from rowen.tasks.learnings.entries import Entry
from rowen.tasks.learnings.run import Run
from rowen.tasks.learnings.store import count_distinct
from rowen.text import counted


def select_candidates(run: Run, backlog: int | None) -> list[Entry]:
    """The fresh candidates, then the oldest `backlog` deferred ones. None skips the deferred."""
    if not run.dry_run:
        for file in run.store.files:
            edits.recover(file.path)
    undecided = run.store.undecided()
    fresh = [entry for entry in undecided if not entry.is_deferred]
    deferred = [entry for entry in undecided if entry.is_deferred]
    deferred.sort(key=lambda entry: entry.captured_on)
    if backlog is not None:
        run.report.not_reached = count_distinct(deferred[backlog:])
    run.report.notes += [
        f"Left as it is: {block.heading!r} in {file.path.name} has no `{file.needs}:` bullet."
        for file in (run.store.candidates, run.store.conventions)
        for block in file.blocks()
        if not block[file.needs]
    ]
    if not undecided:
        run.report.notes.append(f"No candidates in {run.store.path}.")
    elif not fresh and backlog is None:
        waiting = counted(count_distinct(deferred), "deferred one")
        run.report.notes.append(f"No fresh candidates; {waiting} left for an attended run.")
    return list({entry.id: entry for entry in fresh + deferred[: backlog or 0]}.values())


select = task(select_candidates)
