"""Where model calls run: on threads, or on a Dask cluster."""

from typing import Any

from prefect.task_runners import TaskRunner

from rowen.errors import RequiredToolMissing


def task_runner(dask: str | None) -> TaskRunner[Any] | None:
    """The runner for `--dask local|ADDRESS`; None stands for threads."""
    if not dask:
        return None
    try:
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise RequiredToolMissing("--dask needs Rowen's `dask` extra.") from None
    return DaskTaskRunner(address=None if dask == "local" else dask)
