"""Upkeep of the store that needs no verdict."""

from rowen.engine.dag import task
from rowen.tasks.learnings.conventions import prune_expired
from rowen.tasks.learnings.run import Run
from rowen.tasks.learnings.settle import clear_candidates
from rowen.text import counted


def tidy_store(run: Run) -> None:
    set_aside_unknown_files(run)
    prune_expired(run)
    if repeats := len(run.store.candidates.entries()) - len(run.store.undecided()):
        run.report.notes.append(f"Cleared {counted(repeats, 'candidate')} that the archive has.")
        if not run.dry_run:
            clear_candidates(run, to_defer=set())


def set_aside_unknown_files(run: Run) -> None:
    """The marker governs the whole file, so none of its entries is read or changed."""
    for file in run.store.files:
        if version := file.unknown_version():
            copy = file.name_aside(version)
            if not run.dry_run:
                file.path.rename(copy)
            run.report.notes.append(
                f"{file.path.name} has the unknown schema_version {version}. It "
                f"{'would be' if run.dry_run else 'was'} set aside whole; the copy is {copy}."
            )


tidy = task(tidy_store)
