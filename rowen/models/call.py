"""Making one call, to whichever backend a SPEC names."""

import time
import uuid

from pydantic import BaseModel

from rowen import clock
from rowen.models.budget import price_of
from rowen.models.request import Answer, ModelError, Request
from rowen.schemas.calls import ModelCall
from rowen.settings import Models


def call_model(
    spec: str, request: Request[BaseModel], config: Models, run_id: str
) -> tuple[ModelCall, str | ModelError]:
    """The call's ledger row, and its reply as JSON or why there is none."""
    from rowen.models.api import call_api

    called_at, started = clock.now(), time.monotonic()
    outcome: Answer | ModelError
    try:
        outcome = call_api(spec, request, config)
    except ModelError as error:
        outcome = error
    cost = outcome.cost_usd if isinstance(outcome, Answer) else None
    if cost is None:
        cost = price_of(spec, outcome.input_tokens, outcome.output_tokens, config)
    call = ModelCall(
        call_id=uuid.uuid4().hex,
        run_id=run_id,
        purpose=request.prompt,
        model=spec,
        called_at=called_at,
        seconds=time.monotonic() - started,
        input_tokens=outcome.input_tokens,
        output_tokens=outcome.output_tokens,
        cost_usd=cost,
        error=None if isinstance(outcome, Answer) else str(outcome),
    )
    return call, outcome.reply_json if isinstance(outcome, Answer) else outcome
