"""What the report shows: findings with their trends, friction over time, and timelines."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from statistics import fmean
from typing import Self

from msgspec import Struct, structs

from rowen.register import queries
from rowen.register.effects import load_effects
from rowen.register.store import Connection
from rowen.register.timelines import marks_by_lineage
from rowen.schemas.views import FindingWithEffect, HistoryEntry, Mark, Occurrence, SessionSummary

MAX_QUOTES = 5
MAX_TIMELINES = 40
MAX_BARS = 60
WIDTHS = {1: "day", 7: "week", 28: "four weeks", 91: "quarter", 364: "year"}


@dataclass(frozen=True)
class Periods:
    first: date
    days: int
    count: int

    @classmethod
    def spanning(cls, moments: list[datetime]) -> Self:
        """The shortest periods that cover the moments in `MAX_BARS` bars. Weeks start on Monday."""
        first, last = min(moments).date(), max(moments).date()
        span = (last - first).days
        days = next((days for days in WIDTHS if span < days * MAX_BARS), max(WIDTHS))
        first -= timedelta(first.weekday() if days > 1 else 0)
        return cls(first, days, (last - first).days // days + 1)

    @property
    def name(self) -> str:
        return WIDTHS[self.days]

    def index(self, moment: datetime) -> int:
        return (moment.date() - self.first).days // self.days

    def start(self, index: int) -> date:
        return self.first + timedelta(index * self.days)


class FindingCard(FindingWithEffect):
    periods: Periods | None
    trend: dict[int, int]
    """The number of occurrences, by period."""
    quotes: list[Occurrence]
    history: list[HistoryEntry]
    prevention: str | None
    has_reopened: bool


class Bar(Struct):
    """The mean corrections and failed steps of one period's sessions."""

    index: int
    sessions: int
    correction: float
    friction: float


class FrictionChart(Struct):
    periods: Periods
    bars: list[Bar]
    top: int


class Timeline(SessionSummary):
    marks: list[Mark]


def finding_cards(
    db: Connection, project: str | None, sessions: list[SessionSummary]
) -> list[FindingCard]:
    """A project's trends share one time axis, so that they can be compared."""
    findings = queries.list_findings(db, None, project)
    effects, drafts = load_effects(db), queries.draft_preventions(db)
    occurrences, history = queries.occurrences_by_finding(db), queries.history_by_finding(db)
    times = {f.id: [o.occurred_at for o in occurrences[f.id] if o.occurred_at] for f in findings}
    moments = defaultdict(list)
    for session in sessions:
        moments[session.project].append(session.started_at)
    for finding in findings:
        moments[finding.project] += times[finding.id]
    axes = {name: Periods.spanning(own) for name, own in moments.items() if own}
    return [
        FindingCard(
            **structs.asdict(finding),
            effect=effects[finding.id],
            periods=(periods := axes.get(finding.project)),
            trend=Counter(map(periods.index, times[finding.id])) if periods else {},
            quotes=[one for one in occurrences[finding.id] if one.quote][:MAX_QUOTES],
            history=history[finding.id],
            prevention=drafts.get(finding.id),
            has_reopened=any(one.change == "reopened" for one in history[finding.id]),
        )
        for finding in findings
    ]


def friction_chart(sessions: list[SessionSummary]) -> FrictionChart:
    # A transcript with no times at all gets the epoch, which would stretch the axis over decades.
    dated = [one for one in sessions if one.started_at.year > 1970] or sessions
    periods = Periods.spanning([session.started_at for session in dated])
    by_period = defaultdict(list)
    for session in dated:
        by_period[periods.index(session.started_at)].append(session)
    bars = [
        Bar(index, len(own), fmean(s.correction for s in own), fmean(s.friction for s in own))
        for index, own in by_period.items()
    ]
    return FrictionChart(periods, bars, int(max(bar.correction + bar.friction for bar in bars)) + 1)


def timelines(db: Connection, sessions: list[SessionSummary]) -> list[Timeline]:
    """The sessions with most compactions and trouble; first those that lost an instruction."""

    def roughness(session: SessionSummary) -> tuple[int, int]:
        return session.compactions, session.correction + session.friction

    rough = sorted((s for s in sessions if any(roughness(s))), key=roughness)[::-1][:MAX_TIMELINES]
    marks = marks_by_lineage(db, [one.lineage_id for one in rough])
    shown = [Timeline(**structs.asdict(one), marks=marks[one.lineage_id]) for one in rough]
    return sorted(shown, key=lambda one: not any(mark.dropped for mark in one.marks))
