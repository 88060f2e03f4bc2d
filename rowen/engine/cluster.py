"""Running model calls, reading and detection on Dask. Only the harvest's process commits."""

import logging
import math
import os
from concurrent.futures import CancelledError, Executor
from contextlib import ExitStack
from typing import Any, Self

import distributed
from prefect.context import FlowRunContext, TaskRunContext
from prefect.events.clients import NullEventsClient
from prefect.events.worker import EventsWorker
from prefect_dask.task_runners import DaskTaskRunner

from rowen.errors import RowenError

LOCAL_WORKERS = 2
WAIT_SECONDS = 30


class Unreported(distributed.WorkerPlugin):
    """Prefect's API is on the harvest's loopback, so a worker must not try to report to it."""

    name = "rowen"
    idempotent = True

    def setup(self, worker: distributed.Worker) -> None:
        EventsWorker.set_client_override(NullEventsClient)


def _can_read(paths: list[str]) -> bool:
    return all(os.access(path, os.R_OK) for path in paths)


class ClusterRunner(DaskTaskRunner):
    """Connects on entry, so that a missing cluster is a clear error before any work.

    It may be entered again while it is connected, so that all of a run shares one cluster.
    """

    _depth = 0

    @classmethod
    def local(cls, concurrency: int) -> Self:
        return cls(
            cluster_kwargs={
                "n_workers": LOCAL_WORKERS,
                "threads_per_worker": math.ceil(concurrency / LOCAL_WORKERS),
                "host": "127.0.0.1",
                "dashboard_address": "127.0.0.1:0",
                # Temporary certificates: without them, any local user could run code here.
                "security": True,
                "silence_logs": logging.CRITICAL,
            }
        )

    def __enter__(self) -> Self:
        self._depth += 1
        if self._depth > 1:
            return self
        super().__enter__()  # type: ignore[no-untyped-call]
        try:
            self.client.wait_for_workers(1, timeout=WAIT_SECONDS)
            self.client.register_plugin(Unreported())
        except (OSError, ValueError, RuntimeError, ImportError) as error:
            self.__exit__(None, None, None)
            raise RowenError(
                f"Cannot use Dask at {self.address or 'local'}: {error}. It needs a scheduler "
                "and a worker, each with this release of Rowen."
            ) from None
        return self

    def executor_seeing(self, paths: list[str]) -> tuple[Executor, int] | None:
        """An executor and its number of threads, if every worker can read all these files."""
        client: Any = self.client
        if not all(client.run(_can_read, paths).values()):
            return None
        return client.get_executor(pure=False), sum(client.nthreads().values())

    def submit(self, *args: Any, **kwargs: Any) -> Any:
        """Prefect sends the callers' arguments along with a task, and those hold the register."""
        with ExitStack() as stack:
            for caller in filter(None, (FlowRunContext.get(), TaskRunContext.get())):
                stack.enter_context(caller.model_copy(update={"parameters": {}}))
            return super().submit(*args, **kwargs)

    def __exit__(self, *exit_details: Any) -> None:
        self._depth -= 1
        if self._depth:
            return
        super().__exit__(*exit_details)
        if isinstance(exit_details[1], distributed.KilledWorker | CancelledError):
            raise RowenError(
                "The Dask cluster lost a call. What was finished is saved; harvest again."
            ) from None
