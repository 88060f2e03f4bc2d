"""The harvest: transcripts in, findings and active issues out."""

from collections.abc import Sequence
from contextlib import nullcontext
from os import PathLike
from typing import Any

from rowen.engine.dag import flow
from rowen.schemas.harvest import Options, Summary
from rowen.tasks.harvest.detection import run_detectors
from rowen.tasks.harvest.filing import adopt_managed_sessions, file_and_export, follow_aliases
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
    managed: bool = False,
    session_id: str | None = None,
    cadence_hours: float | None = None,
    dask: str | None = None,
    home: Any = None,
    opened: Any = None,
) -> Summary:
    """Takes the options of `rowen harvest`, or a run that `start_harvest` has `opened`."""
    options = Options(
        paths=[paths] if isinstance(paths, str | PathLike) else paths,
        since=since,
        project=project,
        model=model,
        budget=budget,
        dry_run=dry_run,
        managed=managed,
        session_id=session_id,
        cadence_hours=cadence_hours,
        dask=dask,
        home=home,
    )
    with nullcontext(opened) if opened else open_run(options) as run:
        if not run.has_work():
            return run.finish_idle()
        read_transcripts(run)
        adopt_managed_sessions(run)
        follow_aliases(run)
        run_detectors(run)
        if run.options.dry_run:
            estimate_cost(run)
        elif run.has_model:
            extract_and_consolidate(run)
        file_and_export(run)
        return run.summary
