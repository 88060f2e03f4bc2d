"""What ties a finding to the sessions in which it came up."""

from datetime import datetime

from msgspec import Struct

from rowen.schemas.views import Occurrence


class Evidence(Occurrence):
    is_first: bool
    was_told: bool
    """Whether its session had been told the finding by then, or a guard or hint had spoken."""


class Mention(Struct):
    """A finding that a session was told, or that one of its events is evidence for."""

    finding_id: str
    title: str
    event_id: str | None = None


class Landmark(Struct):
    """A compaction or a failed call of a thread."""

    event_id: str
    tool: str | None
    occurred_at: datetime
