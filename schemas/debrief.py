"""What a debrief puts before a person."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from rowen.schemas.findings import Candidate
from rowen.schemas.views import AgendaFinding

Part = Literal["findings", "wins", "corrections"]


class Turn(Struct):
    kind: str
    tool: str | None
    text: str


class Scene(Struct):
    """A quote among the turns around it. An imported occurrence has no turns."""

    session_id: str | None
    occurred_at: datetime | None
    quote: str | None
    before: list[Turn] = []
    after: list[Turn] = []


class Topic(Struct):
    """A finding or a win to decide on."""

    finding: AgendaFinding
    scenes: list[Scene]


class Correction(Struct):
    """A correction that waits for a second session."""

    project: str
    candidate: Candidate
    scene: Scene


class Agenda(Struct):
    findings: list[Topic] = []
    wins: list[Topic] = []
    corrections: list[Correction] = []
    reviewed: int = 0
    """How many were left out because they are promoted and have not happened since."""
