"""What a debrief puts before a person."""

from typing import Literal

from msgspec import Struct

from rowen.schemas.conversation import Scene as Scene
from rowen.schemas.conversation import Turn as Turn
from rowen.schemas.findings import Candidate
from rowen.schemas.guards import Backtest, StoredGuard
from rowen.schemas.views import AgendaFinding

Part = Literal["conflicts", "suggestions", "findings", "wins", "corrections"]
Need = Literal["conflict", "back", "guard", "ignored", "everywhere", "suggestion"]
"""Why a finding is in the Inbox. `back` came up after it was closed; `ignored`, though told."""


class Offer(Struct):
    """A finding's guard that is off."""

    guard: StoredGuard
    backtest: Backtest


class Topic(Struct):
    """A finding or a win to decide on."""

    finding: AgendaFinding
    scenes: list[Scene] = []
    offer: Offer | None = None


class Sibling(Struct):
    """Another finding of the same project."""

    finding_id: str
    title: str
    how_to_apply: str
    status: str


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
    conflicts: list[Topic] = []
    suggestions: list[Topic] = []
    more_suggestions: int = 0
    """How many were left out because others of their project are better."""
    everywhere: list[Topic] = []
    """Lessons that were taught in two projects, and are suggested for all."""

    @property
    def topics(self) -> list[Topic]:
        return [*self.conflicts, *self.suggestions, *self.everywhere, *self.findings, *self.wins]
