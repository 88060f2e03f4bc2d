"""The harvest: transcripts in, findings and active issues out."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from rowen.engine.dag import flow
from rowen.schemas.harvest import Options, Summary
from rowen.tasks.harvest.detection import run_detectors
from rowen.tasks.harvest.filing import file_and_export, follow_aliases
from rowen.tasks.harvest.modelling import estimate_cost, extract_and_consolidate
from rowen.tasks.harvest.run import open_run
from rowen.tasks.harvest.store import read_transcripts


@flow
def harvest(
    paths: Sequence[Any] = (),
    *,
    since: str | None = None,
    project: Any = None,
    model: str | None = None,
    budget: float | None = None,
    dry_run: bool = False,
    cadence_hours: float | None = None,
    dask: str | None = None,
    home: Any = None,
    opened: Any = None,
) -> Summary:
    """Takes the options of `rowen harvest`, or a run that `start_harvest` has `opened`."""
    options = Options(
        paths=paths,
        since=since,
        project=project,
        model=model,
        budget=budget,
        dry_run=dry_run,
        cadence_hours=cadence_hours,
        dask=dask,
        home=home,
    )
    with nullcontext(opened) if opened else open_run(options) as run:
        if not run.has_work():
            return run.finish_idle()
        follow_aliases(run)
        read_transcripts(run)
        run_detectors(run)
        if run.options.dry_run:
            estimate_cost(run)
        elif run.has_model:
            extract_and_consolidate(run)
        file_and_export(run)
        return run.summary
