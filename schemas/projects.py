"""What the app reads about a project."""

from datetime import date, datetime

from msgspec import Struct

from rowen.schemas.views import FindingView


class ProjectActivity(Struct):
    """A project's counts in a period. A session that was resumed counts once."""

    project: str
    sessions: int
    last_active: datetime | None
    repeats: int
    suggestions: int


class SeenFinding(FindingView):
    seen_in: int
    """The sessions of the project and the period in which it came up."""


class Figures(Struct):
    """What some findings of a project add up to in a period. Dismissed ones add nothing."""

    sessions: int
    sessions_hit: int
    weeks: list[tuple[date, int]]
    """The repeats of each week from its Monday, oldest first."""

    @property
    def repeats(self) -> int:
        return sum(count for _, count in self.weeks)
