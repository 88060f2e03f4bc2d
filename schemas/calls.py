"""The record of one call to a model."""

from datetime import datetime

from msgspec import Struct


class ModelCall(Struct):
    """A row of `model_calls`."""

    call_id: str
    run_id: str
    purpose: str
    model: str
    called_at: datetime
    seconds: float
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    """None when the model's price is unknown, which is not the same as free."""
    error: str | None = None
