"""Asking models from a flow: redacted, cached, capped, and entered in the ledger."""

import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import ExitStack
from functools import partial
from types import TracebackType
from typing import Any, Generic, Self, TypeVar

from prefect.client.schemas.objects import State
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner
from prefect.utilities.engine import collect_task_run_inputs_sync, link_state_to_task_run_result

from rowen.engine.dispatch import Dispatcher, Origin
from rowen.errors import RequiredToolMissing
from rowen.home.settings import NO_MODEL, Models
from rowen.models.budget import Spend
from rowen.models.call import Job
from rowen.models.loop import CALLS
from rowen.models.request import ModelError, Reply, Request
from rowen.register.runs import known_call_ids, record_calls
from rowen.register.store import Connection, Register
from rowen.schemas.calls import ModelCall
from rowen.schemas.runs import Value

__all__ = ["HOW_TO_SET_A_MODEL", "Answer", "Asker", "Job"]

HOW_TO_SET_A_MODEL = "Name one with --model SPEC, or run `rowen init`."

Subject = TypeVar("Subject")


class Answer(Value, Generic[Subject, Reply], frozen=True):
    """A task that is given this is joined to the model's call."""

    subject: Subject
    reply: Reply | ModelError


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
        record_calls(db, self.take_calls())

    def take_calls(self) -> tuple[ModelCall, ...]:
        """The calls made since the last were taken, for a task to commit with their results."""
        calls = tuple(self._dispatcher.calls[self._recorded :])
        self._recorded += len(calls)
        return calls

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
        """Ask several at a time, yielding each request's index and outcome as it arrives."""
        for answer in self.ask_about(enumerate(requests), lambda pair: pair[1]):
            yield answer.subject[0], answer.reply

    def ask_about(
        self,
        subjects: Iterable[Subject],
        to_request: Callable[[Subject], Request[Reply]],
        task_name: str = "ask_model",
    ) -> Iterator[Answer[Subject, Reply]]:
        """Run a task for each subject, joined to the task that made it, and yield as they end.

        Subjects are taken only as there is room for them. The caller may ask more meanwhile.
        """
        self.require_model("This step")
        self._register.home.create()
        arrived: deque[Answer[Subject, Reply]] = deque()
        unanswered: set[int] = set()

        def receive(
            index: int,
            subject: Subject,
            reply_type: type[Reply],
            reply: str | ModelError,
            state: State | None,
        ) -> None:
            unanswered.remove(index)
            outcome = reply_type.model_validate_json(reply) if isinstance(reply, str) else reply
            arrived.append(Answer(subject, outcome))
            if state:
                link_state_to_task_run_result(state, arrived[-1])

        def answers_while(left: Sized) -> Iterator[Answer[Subject, Reply]]:
            while arrived or left:
                if arrived:
                    yield arrived.popleft()
                else:
                    self._dispatcher.advance()

        for index, subject in enumerate(subjects):
            unanswered.add(index)
            request = to_request(subject)
            inputs = collect_task_run_inputs_sync(subject, max_depth=0)
            self._dispatcher.add(
                Job(request, self.config, self.run_id, self._group),
                Origin(task_name, {"job": {*inputs}}),
                partial(receive, index, subject, request.reply_type),
            )
            yield from answers_while(self._dispatcher.waiting)
        yield from answers_while(unanswered)

    def _record_the_rest(self) -> None:
        """The register is asked what it has, since a commit may have failed after `record`."""
        if not (calls := self._dispatcher.calls):
            return
        with self._register.read() as db:
            known = known_call_ids(db)
        if any(call.call_id not in known for call in calls):
            with self._register.commit() as db:
                record_calls(db, calls)
