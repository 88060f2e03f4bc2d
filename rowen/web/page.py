"""Filling the templates in `data/report`. Every value is escaped, and loses its home paths."""

import base64
import hashlib
import re
from collections import defaultdict
from functools import partial

import jinja2
from markupsafe import Markup, escape

from rowen import clock
from rowen.data import DATA
from rowen.errors import RowenError
from rowen.findings import effects
from rowen.home import Home
from rowen.home.settings import read_config
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.register.coverage import coverage_by_agent, load_spend
from rowen.register.effects import load_overall_effects
from rowen.register.store import Connection, Register
from rowen.register.timelines import session_summaries
from rowen.schemas.views import SessionSummary
from rowen.text import counted, printable
from rowen.web.content import finding_cards, friction_chart, timelines

FOLDER = DATA / "report"
CODE_SPAN = re.compile(r"`([^`]+)`")
WITHHELD = "(withheld: it names a private token)"


def render_report(home: Home, project: str | None = None) -> str:
    if not home.register.exists():
        raise RowenError("The register is empty. Run `rowen harvest`, or try `rowen demo`.")
    with Register(home).read() as db:
        projects, content = _load_content(db, project)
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


def _load_content(db: Connection, project: str | None) -> tuple[list[str], dict[str, object]]:
    """The projects that the page covers, and the variables of its template."""
    sessions = session_summaries(db, project)
    findings = finding_cards(db, project, sessions)
    # The key None is for the chart of all projects.
    charted: dict[str | None, list[SessionSummary]] = defaultdict(list)
    for session in sessions:
        charted[None].append(session)
        charted[session.project].append(session)
    projects = sorted({one.project for one in sessions} | {one.project for one in findings})
    return projects, {
        "projects": projects,
        "sessions": sessions,
        "findings": findings,
        "friction": {name: friction_chart(own) for name, own in charted.items()},
        "timelines": timelines(db, sessions),
        "holdouts": [one for one in load_overall_effects(db) if one.project == project],
        "coverage": coverage_by_agent(db, project),
        "spend": load_spend(db),
    }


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
