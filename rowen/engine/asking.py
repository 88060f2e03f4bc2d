"""Asking models from a flow: redacted, cached, capped, and entered in the ledger."""

import uuid
from collections import deque
from collections.abc import Iterable, Iterator, Sized
from contextlib import ExitStack
from functools import partial
from types import TracebackType
from typing import Any, Self

from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from rowen.engine.dispatch import Dispatcher
from rowen.errors import RequiredToolMissing
from rowen.home.settings import NO_MODEL, Models
from rowen.models.budget import Spend
from rowen.models.call import Job
from rowen.models.loop import CALLS
from rowen.models.request import ModelError, Reply, Request
from rowen.register.rows import column
from rowen.register.runs import record_calls
from rowen.register.store import Connection, Register

__all__ = ["HOW_TO_SET_A_MODEL", "Asker", "Job"]

HOW_TO_SET_A_MODEL = "Name one with --model SPEC, or run `rowen init`."


class Asker:
    """A run's access to models. Use it inside a flow, as a context manager.

    On leaving, calls that `record` has not yet put into a commit get a commit of their own.
    """

    def __init__(
        self,
        register: Register,
        config: Models,
        run_id: str | None = None,
        runner: TaskRunner[Any] | None = None,
    ) -> None:
        self.config = config
        self.run_id = run_id or uuid.uuid4().hex
        self._register = register
        self._runner = runner or ThreadPoolTaskRunner(max_workers=config.concurrency)
        self._dispatcher = Dispatcher(self._runner, register.home.model_cache, config)
        self._group = uuid.uuid4().hex
        self._recorded = 0

    def __enter__(self) -> Self:
        self._runner.__enter__()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        # These run last to first, and each runs even if one before it fails.
        with ExitStack() as steps:
            steps.callback(self._record_the_rest)
            steps.callback(self._runner.__exit__, kind, error, traceback)
            steps.callback(self._dispatcher.abandon)
            steps.callback(CALLS.stop, self._group)
            is_interrupted = error and not isinstance(error, Exception)
            if not is_interrupted:
                self._dispatcher.finish()

    @property
    def spend(self) -> Spend:
        """What this run's calls have cost. A cached answer costs nothing."""
        return self._dispatcher.spend

    @property
    def stopped(self) -> ModelError | None:
        """Why no further call is made in this run."""
        return self._dispatcher.stopped

    @property
    def has_model(self) -> bool:
        return self.config.strong != NO_MODEL

    def require_model(self, purpose: str) -> None:
        if not self.has_model:
            raise RequiredToolMissing(f"{purpose} needs a model. {HOW_TO_SET_A_MODEL}")

    def record(self, db: Connection) -> None:
        """Add the calls made so far to an open commit."""
        record_calls(db, self._dispatcher.calls[self._recorded :])
        self._recorded = len(self._dispatcher.calls)

    def ask(self, request: Request[Reply]) -> Reply:
        [(_, reply)] = self.ask_each([request])
        if isinstance(reply, ModelError):
            raise reply
        return reply

    def ask_all(self, requests: Iterable[Request[Reply]]) -> list[Reply | ModelError]:
        """Each request's reply or failure, in the order asked."""
        return [reply for _, reply in sorted(self.ask_each(requests), key=lambda pair: pair[0])]

    def ask_each(
        self, requests: Iterable[Request[Reply]]
    ) -> Iterator[tuple[int, Reply | ModelError]]:
        """Ask several at a time, yielding each request's index and outcome as it arrives.

        Requests are taken only as there is room for them. The caller may ask more meanwhile.
        """
        self.require_model("This step")
        self._register.home.create()
        arrived: deque[tuple[int, Reply | ModelError]] = deque()
        unanswered: set[int] = set()

        def receive(index: int, reply_type: type[Reply], reply: str | ModelError) -> None:
            unanswered.remove(index)
            outcome = reply_type.model_validate_json(reply) if isinstance(reply, str) else reply
            arrived.append((index, outcome))

        def outcomes_while(left: Sized) -> Iterator[tuple[int, Reply | ModelError]]:
            while arrived or left:
                if arrived:
                    yield arrived.popleft()
                else:
                    self._dispatcher.advance()

        for index, request in enumerate(requests):
            unanswered.add(index)
            job = Job(request, self.config, self.run_id, self._group)
            self._dispatcher.add(job, partial(receive, index, request.reply_type))
            yield from outcomes_while(self._dispatcher.waiting)
        yield from outcomes_while(unanswered)

    def _record_the_rest(self) -> None:
        """The register is asked what it has, since a commit may have failed after `record`."""
        if not (calls := self._dispatcher.calls):
            return
        with self._register.read() as db:
            known = set(column(db, "SELECT call_id FROM model_calls"))
        if any(call.call_id not in known for call in calls):
            with self._register.commit() as db:
                record_calls(db, calls)
