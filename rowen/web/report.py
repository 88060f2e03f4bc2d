"""The report: findings with their trends, friction over time, and timelines.

It fills the templates in `data/report` with the app's pieces. Every value is escaped, and loses its
home paths and private tokens.
"""

import base64
import hashlib
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from math import inf
from statistics import fmean
from typing import Self

import jinja2
from markupsafe import Markup
from msgspec import Struct, structs

from rowen import clock
from rowen.data import DATA
from rowen.errors import RowenError
from rowen.findings import effects
from rowen.home import Home
from rowen.home.settings import read_config
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.recall.context import scenes_of
from rowen.register import queries
from rowen.register.effects import load_effects, load_overall_effects
from rowen.register.reports import (
    coverage_by_agent,
    load_spend,
    marks_by_lineage,
    session_summaries,
)
from rowen.register.store import Connection, Register
from rowen.schemas.conversation import Scene, Turn
from rowen.schemas.views import (
    Effect,
    FindingWithEffect,
    HistoryEntry,
    ListedFinding,
    Mark,
    SessionSummary,
)
from rowen.text import printable
from rowen.web.rendering import TEMPLATES, prose

STYLES = ("web/style.css", "web/pieces.css", "report/report.css")
WITHHELD = "(withheld: it names a private token)"
# Claude Code names its folder for a project after the path, with a dash for each separator.
DASHED_HOME = re.compile(r"(?<![\w-])(?:[A-Za-z]-)?-(?:Users|home)-\w+")
MAX_CARDS = 500
MAX_QUOTES = 5
# The latest quotes come with the turns around them.
MAX_SCENES = 2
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
    scenes: list[Scene]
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


class Overview(Struct):
    """The figures of a project, or of all. They count findings that get no card too."""

    sessions: int
    ranked: int
    told: int
    """Of the ranked, those that a hook has told."""
    suggested: int
    helped: int
    friction: FrictionChart | None


class Timeline(SessionSummary):
    marks: list[Mark]


def render_report(home: Home, project: str | None = None) -> str:
    if not home.register.exists():
        raise RowenError("The register is empty. Run `rowen harvest`, or try `rowen demo`.")
    with Register(home).read() as db:
        sessions = session_summaries(db, project)
        listed, effect_by_id = queries.list_findings(db, None, project), load_effects(db)
        projects = sorted({one.project for one in sessions} | {one.project for one in listed})
        if project and not projects:
            raise RowenError(f"The register has nothing of a project called {project}.")
        content = {
            "total": len(listed),
            "overviews": {
                name: overview(name, listed, effect_by_id, sessions) for name in (None, *projects)
            },
            "findings": finding_cards(db, foremost(listed), effect_by_id, sessions),
            "timelines": timelines(db, sessions),
            "holdouts": [one for one in load_overall_effects(db) if one.project == project],
            "coverage": coverage_by_agent(db, project),
            "spend": load_spend(db),
        }
    public = partial(_public_text, LeakCheck(read_config(home).privacy.private_tokens))
    page = _templates(public, projects).get_template("report/page.html.jinja")
    script = _inlined("report/filters.js")
    return page.render(content, style=_inlined(*STYLES), script=script, now=clock.now())


def _templates(public: Callable[[str], str], projects: list[str]) -> jinja2.Environment:
    def finalize(value: object) -> object:
        return public(value) if isinstance(value, str) and not isinstance(value, Markup) else value

    templates = TEMPLATES.overlay(loader=jinja2.FileSystemLoader(DATA), finalize=finalize)
    # An overlay shares these with the app until it is given its own.
    templates.filters = TEMPLATES.filters | {
        "prose": lambda text: prose(public(text)),
        "public_scene": partial(_public_scene, public),
        "shell_word": shlex.quote,
    }
    templates.globals = {**TEMPLATES.globals, "name_of": _public_names(public, projects)}
    return templates


def _public_text(leaks: LeakCheck, text: str) -> str:
    if leaks.finds(text):
        return WITHHELD
    return DASHED_HOME.sub("~", without_home_paths(printable(text)))


def _public_scene(public: Callable[[str], str], scene: Scene) -> Scene:
    """A scene's texts are cut for showing, and half a private token would not be recognised."""

    def public_turn(turn: Turn) -> Turn:
        return structs.replace(
            turn,
            text=public(turn.text),
            tool=turn.tool and public(turn.tool),
            call=turn.call and public(turn.call),
            directory=turn.directory and public(turn.directory),
            dropped=list(map(public, turn.dropped)),
        )

    return structs.replace(
        scene,
        quote=scene.quote and public(scene.quote),
        before=list(map(public_turn, scene.before)),
        turn=scene.turn and public_turn(scene.turn),
        after=list(map(public_turn, scene.after)),
    )


def _public_names(public: Callable[[str], str], projects: list[str]) -> dict[str, str]:
    """The filter goes by these, so two that read the same are numbered."""
    names, uses = {}, Counter[str]()
    for project in projects:
        name = public(effects.project_name(project))
        uses[name] += 1
        names[project] = name if uses[name] == 1 else f"{name} ({uses[name]})"
    return names


def _inlined(*names: str) -> dict[str, Markup]:
    """A style or script, with the digest by which the page's policy allows it and no other."""
    text = "".join((DATA / name).read_text(encoding="utf-8") for name in names)
    digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
    return {"text": Markup(text), "digest": Markup(digest)}


def overview(
    project: str | None,
    listed: list[ListedFinding],
    effect_by_id: Mapping[str, Effect],
    sessions: list[SessionSummary],
) -> Overview:
    own = [one for one in listed if project in (None, one.project) and one.status != "misfiled"]
    read = [one for one in sessions if project in (None, one.project)]
    own_effects = [effect_by_id[one.id] for one in own]
    return Overview(
        sessions=len(read),
        ranked=sum(bool(one.rank) for one in own),
        told=sum(bool(one.rank and effect_by_id[one.id].first_told) for one in own),
        suggested=sum(bool(one.suggestion_rank) for one in own),
        helped=sum(one.verdict in ("stopped", "fewer") for one in own_effects if one.told),
        friction=friction_chart(read) if read else None,
    )


def foremost(findings: list[ListedFinding]) -> list[ListedFinding]:
    """Those that get a card, in the order given: the told, the suggested, then the open."""

    def place(one: ListedFinding) -> tuple[float, float, bool, int]:
        return one.rank or inf, one.suggestion_rank or inf, one.status != "open", -one.sessions

    ids = {one.id for one in sorted(findings, key=place)[:MAX_CARDS]}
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
    times = {
        f.id: [when for o in occurrences[f.id] if (when := o.occurred_at) and _is_dated(when)]
        for f in findings
    }
    moments = defaultdict(list)
    for session in sessions:
        if _is_dated(session.started_at):
            moments[session.project].append(session.started_at)
    for finding in findings:
        moments[finding.project] += times[finding.id]
    axes = {name: Periods.spanning(own) for name, own in moments.items() if own}
    quotes = {f.id: [o for o in occurrences[f.id] if o.quote][:MAX_QUOTES] for f in findings}
    scenes = iter(scenes_of(db, [one for own in quotes.values() for one in own[:MAX_SCENES]]))
    return [
        FindingCard(
            **structs.asdict(finding),
            effect=effect_by_id[finding.id],
            periods=(periods := axes.get(finding.project)),
            trend=Counter(map(periods.index, times[finding.id])) if periods else {},
            scenes=[
                next(scenes)
                if at < MAX_SCENES
                else Scene(one.session_id, one.occurred_at, one.quote)
                for at, one in enumerate(quotes[finding.id])
            ],
            history=history[finding.id],
            prevention=drafts.get(finding.id),
            has_reopened=any(one.change == "reopened" for one in history[finding.id]),
        )
        for finding in findings
    ]


def _is_dated(moment: datetime) -> bool:
    """A transcript with no times gets the epoch, which would stretch an axis over decades."""
    return moment.year > 1970


def friction_chart(sessions: list[SessionSummary]) -> FrictionChart:
    dated = [one for one in sessions if _is_dated(one.started_at)] or sessions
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
