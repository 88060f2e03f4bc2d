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
from rowen.home import Home
from rowen.home.settings import read_config
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.register import effects
from rowen.register.coverage import load_coverage, load_spend
from rowen.register.rows import Row
from rowen.register.store import Connection, Register
from rowen.text import counted, printable
from rowen.web.evidence import findings_with_evidence
from rowen.web.sessions import friction_over_time, load_sessions, timelines

FOLDER = DATA / "report"
CODE_SPAN = re.compile(r"`([^`]+)`")
WITHHELD = "(withheld: it names a private token)"


def render_report(home: Home, project: str | None = None) -> str:
    if not home.register.exists():
        raise RowenError("The register is empty. Run `rowen harvest`, or try `rowen demo`.")
    with Register(home).read() as db:
        content = content_of(db, project)
    if project and not content["projects"]:
        raise RowenError(f"The register has nothing of a project called {project}.")
    leaks = LeakCheck(read_config(home).privacy.private_tokens)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=partial(fit_to_show, leaks),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        counted=counted,
        day=lambda moment: f"{moment.day} {moment:%b %Y}" if moment else "undated",
        percent=lambda share: f"{100 * share:.2f}%",
        prose=partial(with_code_spans, leaks),
        thousands="{:,}".format,
    )
    templates.globals.update(
        effects=effects, number_of={name: at for at, name in enumerate(content["projects"])}
    )
    return templates.get_template("page.html.jinja").render(
        content, style=inlined("style.css"), script=inlined("filters.js"), now=clock.now()
    )


def content_of(db: Connection, project: str | None) -> Row:
    sessions = load_sessions(db, project)
    findings = findings_with_evidence(db, project, sessions)
    by_project = defaultdict(list)
    for session in sessions:
        by_project[session["project"]].append(session)
    return {
        "projects": sorted({one["project"] for one in (*sessions, *findings)}),
        "sessions": sessions,
        "findings": findings,
        "friction": {
            name: friction_over_time(own)
            for name, own in {None: sessions, **by_project}.items()
            if own
        },
        "timelines": timelines(db, sessions),
        "holdouts": [one for one in effects.load_overall_effects(db) if one["project"] == project],
        "coverage": load_coverage(db, project),
        "spend": load_spend(db),
    }


def fit_to_show(leaks: LeakCheck, value: object) -> object:
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return WITHHELD if leaks.finds(value) else without_home_paths(printable(value))


def with_code_spans(leaks: LeakCheck, text: str) -> Markup:
    return Markup(CODE_SPAN.sub(r"<code>\1</code>", str(escape(fit_to_show(leaks, text)))))


def inlined(name: str) -> Row:
    """A style or script, with the digest by which the page's policy allows it and no other."""
    text = (FOLDER / name).read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
    return {"text": Markup(text), "digest": Markup(digest)}
