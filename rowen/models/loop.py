"""The event loop that all calls run on, so that they share connections and can be stopped."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

T = TypeVar("T")


class CallLoop:
    """Any thread may call `run` and `stop`. Calls are stopped by the group that they belong to."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._starting = threading.Lock()
        self._running: dict[str, set[asyncio.Future[Any]]] = defaultdict(set)
        self._stopped: set[str] = set()

    def run(self, call: Callable[[], Awaitable[T]], group: str) -> T:
        """The call's result. A stopped call cleans up, then `CancelledError` is raised here."""
        return asyncio.run_coroutine_threadsafe(self._run(call, group), self._started()).result()

    def stop(self, group: str) -> None:
        """Cancel a group's calls, and those that are yet to begin."""
        self._started().call_soon_threadsafe(self._stop, group)

    def _started(self) -> asyncio.AbstractEventLoop:
        with self._starting:
            if not self._loop:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, daemon=True).start()
            return self._loop

    async def _run(self, call: Callable[[], Awaitable[T]], group: str) -> T:
        if group in self._stopped:
            raise asyncio.CancelledError
        task = asyncio.ensure_future(call())
        self._running[group].add(task)
        task.add_done_callback(self._running[group].discard)
        return await task

    def _stop(self, group: str) -> None:
        self._stopped.add(group)
        for task in self._running[group]:
            task.cancel()


CALLS = CallLoop()
