"""Asking models from a flow: redacted, cached, capped, and entered in the ledger."""

import dataclasses
import queue
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import msgspec
from prefect import Task
from prefect.futures import PrefectFuture
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner
from pydantic import BaseModel

from rowen.errors import RequiredToolMissing
from rowen.models.budget import Spend, price_of
from rowen.models.call import call_model
from rowen.models.request import LimitReached, ModelError, ModelUnavailable, Reply, Request
from rowen.register.runs import record_calls
from rowen.register.store import Connection, Register
from rowen.schemas.calls import ModelCall
from rowen.secrets import redact
from rowen.settings import NO_MODEL, Models

HOW_TO_SET_A_MODEL = "Name one with --model SPEC, or run `rowen init`."


class Job:
    """One request, ready to send. Not a dataclass, so that Prefect does not look inside."""

    def __init__(self, request: Request[BaseModel], config: Models, run_id: str) -> None:
        self.request = dataclasses.replace(request, text=redact(request.text))
        self.config = config
        self.run_id = run_id
        self.spec: str = getattr(config, request.tier)
        self.key = self.request.key(self.spec)

    @property
    def most_spend(self) -> Spend:
        tokens = self.request.input_tokens, self.config.reply_tokens
        return Spend.of_call(sum(tokens), price_of(self.spec, *tokens, self.config))


class Unanswered(Exception):
    """Fails the task, so that Prefect caches nothing, and carries the call's ledger row."""

    def __init__(self, call: ModelCall, error: ModelError) -> None:
        super().__init__(call, error)
        self.call = call
        self.error = error


def ask_model(job: Job) -> dict[str, Any]:
    call, reply = call_model(job.spec, job.request, job.config, job.run_id)
    if isinstance(reply, ModelError):
        raise Unanswered(call, reply)
    # Plain JSON values, so that a cache hit and a fresh result look the same.
    return {"call": msgspec.to_builtins(call), "reply": reply}


def cached_task(cache: Path) -> Task[..., dict[str, Any]]:
    return Task(
        ask_model,
        cache_key_fn=lambda _, parameters: str(parameters["job"].key),
        persist_result=True,
        result_serializer="json",
        result_storage=cache,
    )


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
        self.spend = Spend()
        self.stopped: ModelError | None = None
        """Why no further call is made in this run."""
        self._register = register
        self._runner = runner or ThreadPoolTaskRunner(max_workers=config.concurrency)
        self._unrecorded: list[ModelCall] = []
        self._counted: set[str] = set()

    def __enter__(self) -> Self:
        self._runner.__enter__()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._runner.__exit__(kind, error, traceback)
        if self._unrecorded:
            with self._register.commit() as db:
                self.record(db)

    @property
    def has_model(self) -> bool:
        return self.config.strong != NO_MODEL

    def require_model(self, purpose: str) -> None:
        if not self.has_model:
            raise RequiredToolMissing(f"{purpose} needs a model. {HOW_TO_SET_A_MODEL}")

    def record(self, db: Connection) -> None:
        """Add the calls made so far to an open commit."""
        record_calls(db, self._unrecorded)
        self._unrecorded = []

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

        A call starts only if the cap holds even when every call under way costs its most.
        """
        self.require_model("This step")
        self._register.home.create()
        cache = self._register.home.model_cache
        task = cached_task(cache)
        finished: queue.SimpleQueue[tuple[str, PrefectFuture[Any]]] = queue.SimpleQueue()
        reserved: dict[str, Spend] = {}
        askers: dict[str, list[tuple[int, type[Reply]]]] = defaultdict(list)

        def next_outcomes() -> Iterator[tuple[int, Reply | ModelError]]:
            key, future = finished.get()
            del reserved[key]
            reply = self._settle(future)
            for index, reply_type in askers.pop(key):
                failed = isinstance(reply, ModelError)
                yield index, reply if failed else reply_type.model_validate_json(reply)  # type: ignore[arg-type,misc]

        for index, request in enumerate(requests):
            job = Job(request, self.config, self.run_id)
            if job.key not in reserved:
                is_cached = (cache / job.key).exists()
                most = Spend() if is_cached else job.most_spend
                while reserved and (
                    len(reserved) >= self.config.concurrency
                    or sum(reserved.values(), self.spend + most).passed_cap(self.config)
                ):
                    yield from next_outcomes()
                if not is_cached and (refusal := self._refusal(most)):
                    yield index, refusal
                    continue
                reserved[job.key] = most
                future = self._runner.submit(task, {"job": job})
                future.add_done_callback(lambda done, key=job.key: finished.put((key, done)))
            askers[job.key].append((index, request.reply_type))
        while reserved:
            yield from next_outcomes()

    def _refusal(self, most: Spend) -> ModelError | None:
        if not self.stopped and (cap := (self.spend + most).passed_cap(self.config)):
            self.stopped = LimitReached(f"The next call could pass this run's cap of {cap}.")
        return self.stopped

    def _settle(self, future: PrefectFuture[Any]) -> str | ModelError:
        reply: str | ModelError
        try:
            result = future.result()
            call, reply = msgspec.convert(result["call"], ModelCall), result["reply"]
        except Unanswered as failure:
            call, reply = failure.call, failure.error
        if isinstance(reply, LimitReached | ModelUnavailable):
            self.stopped = reply
        if call.run_id == self.run_id and call.call_id not in self._counted:
            self._counted.add(call.call_id)
            self.spend += Spend.of_call(call.input_tokens + call.output_tokens, call.cost_usd)
        self._unrecorded.append(call)
        return reply
