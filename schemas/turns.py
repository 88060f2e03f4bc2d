"""A person's turns, as the teaching pass and the suggestions read them."""

from datetime import datetime

from msgspec import Struct


class PendingTurn(Struct, frozen=True):
    event_id: str
    project: str
    transcript_id: int
    position: int
    size_bytes: int


class TypedTurn(Struct, frozen=True):
    event_id: str
    session_id: str
    lineage_id: str
    occurred_at: datetime
    form: str | None
    text: str
    before: str | None = None
    """The agent's last words or call."""


class PastTurn(Struct, frozen=True):
    """With what is known of it when no model reads it."""

    event_id: str
    session_id: str
    lineage_id: str
    occurred_at: datetime
    text: str
    is_opening: bool
    is_correction: bool
