"""What a search of the history gives."""

from datetime import datetime

from msgspec import Struct


class Worked(Struct, frozen=True):
    """The call that succeeded after an error."""

    event_id: str
    tool: str | None
    text: str


class Hit(Struct, kw_only=True, omit_defaults=True):
    """An event or a finding: exactly one of the two ids is set."""

    event_id: str | None = None
    finding_id: str | None = None
    kind: str
    """`finding`, or the event's kind."""
    text: str
    """A short excerpt round the match, on one line."""
    marks: list[tuple[int, int]]
    """The start and end of each part of `text` that matches."""
    session_id: str | None
    project: str
    occurred_at: datetime | None
    worked: Worked | None = None
