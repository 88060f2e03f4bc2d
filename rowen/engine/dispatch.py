"""Deciding when each call starts: so many at a time, under the cap, and again after a hiccup."""

import contextlib
import queue
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, cast

from prefect.client.schemas.objects import RunInput, State
from prefect.futures import PrefectFuture
from prefect.task_engine import run_task_sync
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from rowen import clock
from rowen.engine.model_task import attempt_in, is_cached, model_task
from rowen.home.settings import Models
from rowen.models.budget import Spend
from rowen.models.call import Job, abandoned, load_backend
from rowen.models.request import (
    BadReply,
    LimitReached,
    ModelError,
    ModelUnavailable,
    NoAnswer,
    RequestFailed,
)
from rowen.schemas.calls import ModelCall

ATTEMPTS = 3
BAD_REPLY_ATTEMPTS = 2
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 120
CLEAN_UP_SECONDS = 3
UNANSWERED_IN_AN_OUTAGE = 3

Receiver = Callable[[str | ModelError, State | None], None]
"""Given a reply or a failure, and the state of the task run that it came from."""


class Origin(NamedTuple):
    """A call's place in the graph."""

    task_name: str
    inputs: dict[str, set[RunInput]]


@dataclass
class Pending:
    """A job without an outcome yet, and everyone who has asked for it."""

    job: Job
    origin: Origin
    max_spend: Spend
    receivers: list[Receiver]
    attempts: int = 0
    answers_before: int = 0
    """How many calls the provider had answered when this job was first sent."""
    state: State | None = None
    started_at: datetime = field(default_factory=clock.now)


class Dispatcher:
    """Belongs to one thread. Outcomes are delivered while that thread is in one of its methods."""

    def __init__(self, runner: TaskRunner[Any], cache: Path, config: Models) -> None:
        self.spend = Spend()
        self.stopped: ModelError | None = None
        self.calls: list[ModelCall] = []
        self.waiting: deque[Pending] = deque()
        self._runner = runner
        self._cache = cache
        self._config = config
        self._pending: dict[str, Pending] = {}
        self._running: dict[str, Pending] = {}
        self._finished: queue.SimpleQueue[tuple[str, PrefectFuture[Any]]] = queue.SimpleQueue()
        self._paused_until = 0.0
        self._answers = 0
        self._unanswered_in_a_row = 0
        # Held until it is clear whether they or the provider are at fault.
        self._unanswered: list[tuple[Pending, NoAnswer]] = []

    def add(self, job: Job, origin: Origin, receiver: Receiver) -> None:
        if job.key in self._pending:
            self._pending[job.key].receivers.append(receiver)
        elif is_cached(self._cache, job):
            self._take_cached(job, origin, receiver)
        else:
            self._pending[job.key] = Pending(job, origin, job.max_spend, [receiver])
            self.waiting.append(self._pending[job.key])
            self._start_waiting()

    def _take_cached(self, job: Job, origin: Origin, receiver: Receiver) -> None:
        """Here and now: a hit needs no room under the cap, and a cluster may lack the cache."""
        task = model_task(origin.task_name, self._cache)
        run = run_task_sync(
            task, parameters={"job": job}, dependencies=origin.inputs, return_type="state"
        )
        state = cast(State, run)
        if attempt := attempt_in(state.result()):
            # A run that was killed may not have entered this call in the ledger.
            self.calls.append(attempt[0])
            receiver(attempt[1], state)

    def advance(self, timeout: float | None = None) -> None:
        """Wait for a call to end, then start what there is room for."""
        if not self._running:
            self._deliver_unanswered()
            return
        key, future = self._finished.get(timeout=timeout)
        pending = self._running.pop(key)
        if attempt := attempt_in(future.result()):
            (call, reply), pending.state = attempt, future.state
            self.calls.append(call)
            tokens = call.input_tokens + call.output_tokens
            self.spend += Spend.of_call(tokens, call.cost_usd, call.model)
            self._conclude(pending, reply)
        self._start_waiting()

    def finish(self) -> None:
        """Let the calls under way end, since they are paid for, and start no more."""
        self._start_no_more()
        while self._running:
            self.advance()

    def abandon(self) -> None:
        """Account for calls that have been cancelled, or that run in a process out of reach."""
        self._start_no_more()
        deadline = time.monotonic() + CLEAN_UP_SECONDS
        with contextlib.suppress(queue.Empty):
            while self._running:
                self.advance(timeout=max(0, deadline - time.monotonic()))
        self.calls += [abandoned(left.job, left.started_at)[0] for left in self._running.values()]
        self._running.clear()

    def _start_no_more(self) -> None:
        self.waiting.clear()
        for pending in self._running.values():
            pending.attempts = ATTEMPTS

    def _start_waiting(self) -> None:
        """A call starts only if the cap holds even when every call under way costs its most."""
        while self.waiting and len(self._running) < self._config.concurrency:
            if self._unanswered and self._running and not self.waiting[0].attempts:
                return  # The calls under way will show whether the provider is down.
            reserved = (pending.max_spend for pending in (self.waiting[0], *self._running.values()))
            cap = None if self.stopped else sum(reserved, self.spend).passed_cap(self._config)
            if cap and self._running:
                return
            if cap:
                self.stopped = LimitReached(f"The next call could pass this run's cap of {cap}.")
            if self.stopped:
                self._deliver(self.waiting.popleft(), self.stopped)
            else:
                self._start(self.waiting.popleft())

    def _start(self, pending: Pending) -> None:
        job = pending.job
        if isinstance(self._runner, ThreadPoolTaskRunner):
            # A signal can end the slow imports here, but would have to wait for a call's thread.
            load_backend(job.spec)
        job.not_before = max(job.not_before, self._paused_until)
        if not pending.attempts:
            pending.answers_before = self._answers
        pending.attempts += 1
        pending.started_at = clock.now()
        task = model_task(pending.origin.task_name, self._cache)
        future = self._runner.submit(task, {"job": job}, dependencies=pending.origin.inputs)
        future.add_done_callback(lambda done: self._finished.put((job.key, done)))
        self._running[job.key] = pending

    def _conclude(self, pending: Pending, reply: str | ModelError) -> None:
        pause = None if isinstance(reply, str) else _pause_before_retry(reply, pending.attempts)
        if isinstance(reply, str | RequestFailed) and not isinstance(reply, NoAnswer):
            self._answers += 1
            self._unanswered_in_a_row = 0
            self._deliver_unanswered()
        if pause is None and isinstance(reply, NoAnswer):
            self._hold(pending, reply)
            return
        if pause is None:
            if isinstance(reply, LimitReached | ModelUnavailable):
                self.stopped = self.stopped or reply
            self._deliver(pending, reply)
            return
        pending.job.not_before = time.time() + pause
        if isinstance(reply, LimitReached):
            # A rate limit is the account's, so the other calls wait too.
            self._paused_until = max(self._paused_until, pending.job.not_before)
        self.waiting.appendleft(pending)

    def _hold(self, pending: Pending, error: NoAnswer) -> None:
        self._unanswered.append((pending, error))
        self._unanswered_in_a_row += 1
        if self._unanswered_in_a_row >= UNANSWERED_IN_AN_OUTAGE:
            self.stopped = self.stopped or ModelUnavailable(
                f"{error} {UNANSWERED_IN_AN_OUTAGE} requests in a row got no answer, so the "
                "provider seems to be down. Nothing is lost; run again later."
            )

    def _deliver_unanswered(self) -> None:
        """A request is at fault only if the provider has answered another since it was sent."""
        held, self._unanswered = self._unanswered, []
        for pending, error in held:
            is_at_fault = self._answers > pending.answers_before
            failure = RequestFailed(str(error)) if is_at_fault else error
            self._deliver(pending, self.stopped or failure)

    def _deliver(self, pending: Pending, reply: str | ModelError) -> None:
        del self._pending[pending.job.key]
        for receiver in pending.receivers:
            receiver(reply, pending.state)


def _pause_before_retry(error: ModelError, attempts: int) -> float | None:
    """Seconds to wait, or None if this run should not try again."""
    if isinstance(error, BadReply):
        return 0 if attempts < BAD_REPLY_ATTEMPTS else None
    if error.retry_after is None or error.retry_after > LONGEST_PAUSE_SECONDS:
        return None
    if attempts >= ATTEMPTS:
        return None
    return error.retry_after or FIRST_PAUSE_SECONDS * 2.0 ** (attempts - 1)
