"""Where a harvest's work runs: here, or on a Dask cluster."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from rowen.errors import RequiredToolMissing

if TYPE_CHECKING:
    from rowen.engine.cluster import ClusterRunner


def task_runner(dask: str | None, concurrency: int) -> "ClusterRunner | None":
    """The runner for `--dask local|ADDRESS`, not yet started; None stands for threads."""
    if not dask:
        return None
    if not find_spec("prefect_dask"):
        raise RequiredToolMissing("--dask needs Rowen's `dask` extra.")
    from rowen.engine.cluster import ClusterRunner

    return (
        ClusterRunner.local(concurrency) if dask.lower() == "local" else ClusterRunner(None, dask)
    )
