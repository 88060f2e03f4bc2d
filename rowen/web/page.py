"""The report: findings with their trends, friction over time, and timelines.

It fills the templates in `data/report`. Every value is escaped, and loses its home paths.
"""

import base64
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from statistics import fmean
from typing import Self

import jinja2
from markupsafe import Markup, escape
from msgspec import Struct, structs

from rowen import clock
from rowen.data import DATA
from rowen.errors import RowenError
from rowen.findings import effects
from rowen.home import Home
from rowen.home.settings import read_config
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.register import queries
from rowen.register.effects import load_effects, load_overall_effects
from rowen.register.reports import (
    coverage_by_agent,
    load_spend,
    marks_by_lineage,
    session_summaries,
)
from rowen.register.store import Connection, Register
from rowen.schemas.views import (
    Effect,
    FindingWithEffect,
    HistoryEntry,
    ListedFinding,
    Mark,
    Occurrence,
    SessionSummary,
)
from rowen.text import counted, printable

FOLDER = DATA / "report"
CODE_SPAN = re.compile(r"`([^`]+)`")
WITHHELD = "(withheld: it names a private token)"
MAX_CARDS = 500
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


def render_report(home: Home, project: str | None = None) -> str:
    if not home.register.exists():
        raise RowenError("The register is empty. Run `rowen harvest`, or try `rowen demo`.")
    with Register(home).read() as db:
        sessions = session_summaries(db, project)
        listed, effect_by_id = queries.list_findings(db, None, project), load_effects(db)
        projects = sorted({one.project for one in sessions} | {one.project for one in listed})
        content = {
            "projects": projects,
            "sessions": sessions,
            "listed": listed,
            "all_effects": [effect_by_id[one.id] for one in listed],
            "findings": finding_cards(db, foremost(listed), effect_by_id, sessions),
            "friction": friction_charts(sessions),
            "timelines": timelines(db, sessions),
            "holdouts": [one for one in load_overall_effects(db) if one.project == project],
            "coverage": coverage_by_agent(db, project),
            "spend": load_spend(db),
        }
    if project and not projects:
        raise RowenError(f"The register has nothing of a project called {project}.")
    leaks = LeakCheck(read_config(home).privacy.private_tokens)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=partial(_without_private_text, leaks),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        counted=counted,
        day=lambda moment: f"{moment.day} {moment:%b %Y}" if moment else "undated",
        percent=lambda share: f"{100 * share:.2f}%",
        prose=partial(_with_code_spans, leaks),
        thousands="{:,}".format,
    )
    templates.globals.update(
        effects=effects, number_of={name: at for at, name in enumerate(projects)}
    )
    return templates.get_template("page.html.jinja").render(
        content, style=_inlined("style.css"), script=_inlined("filters.js"), now=clock.now()
    )


def _without_private_text(leaks: LeakCheck, value: object) -> object:
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return WITHHELD if leaks.finds(value) else without_home_paths(printable(value))


def _with_code_spans(leaks: LeakCheck, text: str) -> Markup:
    return Markup(
        CODE_SPAN.sub(r"<code>\1</code>", str(escape(_without_private_text(leaks, text))))
    )


def _inlined(name: str) -> dict[str, Markup]:
    """A style or script, with the digest by which the page's policy allows it and no other."""
    text = (FOLDER / name).read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
    return {"text": Markup(text), "digest": Markup(digest)}


def foremost(findings: list[ListedFinding]) -> list[ListedFinding]:
    """Those that get a card, in the order given: the told, then the open, by sessions."""
    ranked = sorted(findings, key=lambda one: (not one.rank, one.status != "open", -one.sessions))
    ids = {one.id for one in ranked[:MAX_CARDS]}
    return [one for one in findings if one.id in ids]


def finding_cards(
    db: Connection,
    findings: list[ListedFinding],
    effect_by_id: Mapping[str, Effect],
    sessions: list[SessionSummary],
) -> list[FindingCard]:
    """A project's trends share one time axis, so that they can be compared."""
    drafts, history = queries.draft_preventions(db), queries.history_by_finding(db)
    occurrences = queries.occurrences_by_finding(db, [one.id for one in findings])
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
            effect=effect_by_id[finding.id],
            periods=(periods := axes.get(finding.project)),
            trend=Counter(map(periods.index, times[finding.id])) if periods else {},
            quotes=[one for one in occurrences[finding.id] if one.quote][:MAX_QUOTES],
            history=history[finding.id],
            prevention=drafts.get(finding.id),
            has_reopened=any(one.change == "reopened" for one in history[finding.id]),
        )
        for finding in findings
    ]


def friction_charts(sessions: list[SessionSummary]) -> dict[str | None, FrictionChart]:
    """By project. The key None is for the chart of all projects."""
    charted: dict[str | None, list[SessionSummary]] = defaultdict(list)
    for session in sessions:
        charted[None].append(session)
        charted[session.project].append(session)
    return {name: friction_chart(own) for name, own in charted.items()}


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
