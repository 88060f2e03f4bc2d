"""Making one call, to whichever backend a SPEC names."""

import asyncio
import dataclasses
import time
import uuid
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError
from datetime import datetime

from pydantic import BaseModel

from rowen import clock
from rowen.home.settings import Models
from rowen.models.budget import Spend, call_price
from rowen.models.loop import CALLS
from rowen.models.request import Meter, ModelError, NoAnswer, Request, estimate_tokens
from rowen.privacy.secrets import redact
from rowen.schemas.calls import ModelCall

Backend = Callable[[str, Request[BaseModel], Models, Meter], Awaitable[str]]
Attempt = tuple[ModelCall, str | ModelError]
"""A call's ledger row, and its reply as JSON or why there is none."""


class Job:
    """One request, ready to send. Not a dataclass, so that Prefect does not look inside."""

    def __init__(
        self, request: Request[BaseModel], config: Models, run_id: str, group: str = ""
    ) -> None:
        text = redact(request.text.encode(errors="replace").decode())
        self.request = dataclasses.replace(request, text=text)
        self.config = config
        self.run_id = run_id
        self.group = group
        self.spec: str = getattr(config, request.tier)
        self.key = self.request.key(self.spec)
        self.not_before = 0.0
        """A time by `time.time()`, set when the provider has asked for a pause."""

    @property
    def max_spend(self) -> Spend:
        tokens = self.request.input_tokens, self.config.reply_tokens
        return Spend.of_call(sum(tokens), call_price(self.spec, *tokens, self.config), self.spec)

    @property
    def timeout_seconds(self) -> float:
        # Ollama answers one request at a time, so a call may first wait for all the others.
        turns = self.config.concurrency if self.spec.startswith("ollama:") else 1
        return self.config.timeout_seconds * turns


def call_model(job: Job) -> Attempt | None:
    """Make one attempt, within the time limit. None if it was stopped before it was sent."""
    backend, meter = load_backend(job.spec), Meter()

    async def call() -> str:
        async with asyncio.timeout(job.timeout_seconds):
            return await backend(job.spec, job.request, job.config, meter)

    try:
        CALLS.run(lambda: asyncio.sleep(job.not_before - time.time()), job.group)
    except CancelledError:
        return None
    called_at = clock.now()
    try:
        reply = CALLS.run(call, job.group)
    except ModelError as error:
        return _ledger_row(job, called_at, meter, error), error
    except TimeoutError:
        limit = f"{job.timeout_seconds:g} s (models.timeout_seconds)"
        return abandoned(job, called_at, f"timed out after {limit}")
    except CancelledError:
        return abandoned(job, called_at)
    if not meter.input_tokens:
        # A server that reports no usage must not escape the cap.
        meter = Meter(job.request.input_tokens, meter.output_tokens or estimate_tokens(reply))
    return _ledger_row(job, called_at, meter, None), reply


def load_backend(spec: str) -> Backend:
    """Imports take seconds, so they are made only when needed, and outside the time limit."""
    if spec.startswith("claude-cli:"):
        from rowen.models.claude_cli import call_claude_cli

        return call_claude_cli
    if spec.startswith("codex-cli:"):
        from rowen.models.codex_cli import call_codex_cli

        return call_codex_cli
    from rowen.models.api import call_api
    from rowen.models.clients import import_client

    import_client(spec)
    return call_api


def abandoned(job: Job, called_at: datetime, why: str = "was stopped in mid-call") -> Attempt:
    """The provider may bill a call that Rowen gave up on, so its prompt is counted."""
    error = NoAnswer(f"{job.spec} {why}.")
    return _ledger_row(job, called_at, Meter(job.request.input_tokens), error), error


def _ledger_row(job: Job, called_at: datetime, meter: Meter, error: ModelError | None) -> ModelCall:
    cost = meter.cost_usd
    if cost is None or job.spec in job.config.prices:
        cost = call_price(job.spec, meter.input_tokens, meter.output_tokens, job.config)
    return ModelCall(
        call_id=uuid.uuid4().hex,
        run_id=job.run_id,
        purpose=job.request.prompt,
        model=job.spec,
        called_at=called_at,
        seconds=(clock.now() - called_at).total_seconds(),
        input_tokens=meter.input_tokens,
        output_tokens=meter.output_tokens,
        cost_usd=cost,
        error=str(error) if error else None,
    )
