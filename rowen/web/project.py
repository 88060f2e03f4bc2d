"""The list of projects, and a project: what its agents are told, and what was found in it."""

from collections.abc import Collection
from datetime import datetime
from functools import lru_cache
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from rowen import clock
from rowen.errors import UsageError
from rowen.home.settings import read_config
from rowen.register import projects
from rowen.register.effects import load_overall_effects
from rowen.register.reports import load_spend
from rowen.register.store import Connection, Register
from rowen.schemas.findings import EVERYWHERE
from rowen.schemas.views import Comparison
from rowen.web.paging import page_start
from rowen.web.rendering import register_of, render, short_name
from rowen.web.telling import briefing_lines, hooks_of_agents, telling

PERIODS = {"7d": "7 days", "30d": "30 days", "90d": "90 days", "all": "All time"}
PAGE_SIZE = 50


def project_list(request: Request) -> Response:
    register = register_of(request)
    home, period = register.home, _chosen(request, "period", PERIODS, "all")
    order = _chosen(request, "sort", ("activity", "name"), "activity")
    since, feed = _start_of(period), read_config(home).feed
    with register.read() as db:
        known = projects.project_activity(db, since)
        spend, holdout = load_spend(db, since), _holdout(register, db, EVERYWHERE)
    listed = [one for one in known if one.sessions or not since]
    if order == "name":
        listed.sort(key=lambda one: (short_name(one.project).casefold(), one.project))
    offset = page_start(request, len(listed), PAGE_SIZE)
    return render(
        request,
        "projects.html.jinja",
        has_projects=bool(known),
        listed=listed,
        offset=offset,
        size=PAGE_SIZE,
        shared_rules=len(briefing_lines(home, EVERYWHERE, feed.tokens)),
        filters={"period": period, "sort": order},
        periods=PERIODS,
        hooks=hooks_of_agents(home),
        spend=spend,
        holdout=holdout,
        holdout_share=feed.holdout,
    )


def project_page(request: Request) -> Response:
    register, name = register_of(request), request.query_params.get("name", "")
    status = _chosen(request, "status", projects.STATUSES, "all")
    period = _chosen(request, "period", PERIODS, "all")
    scope, settings = projects.Scope(name, status, _start_of(period)), read_config(register.home)
    with register.read() as db:
        if "\0" in name or not projects.is_known(db, name):
            raise HTTPException(HTTPStatus.NOT_FOUND, f"Rowen knows no project called “{name}”.")
        told = telling(register.home, db, settings, name)
        counts = projects.count_by_status(db, scope)
        offset = page_start(request, counts[status], PAGE_SIZE)
        values = {
            "advised": projects.findings_by_id(db, told.lines),
            "findings": projects.page_of_findings(db, scope, told.finding_ids, offset, PAGE_SIZE),
            "figures": projects.load_figures(db, scope),
            "spend": load_spend(db, scope.since),
            "holdout": _holdout(register, db, name),
        }
    return render(
        request,
        "project.html.jinja",
        HTTPStatus.OK,
        name=name,
        told=told,
        counts=counts,
        offset=offset,
        size=PAGE_SIZE,
        filters={"name": name, "status": status, "period": period},
        periods=PERIODS,
        holdout_share=settings.feed.holdout,
        **values,
    )


def _chosen(request: Request, name: str, choices: Collection[str], default: str) -> str:
    value = request.query_params.get(name, "").strip().lower() or default
    if value not in choices:
        raise UsageError(f"The {name} in the address must be one of {', '.join(choices)}.")
    return value


def _start_of(period: str) -> datetime | None:
    return None if period == "all" else clock.parse_moment(period)


def _holdout(register: Register, db: Connection, project: str) -> Comparison | None:
    if not projects.has_held_out(db):
        return None
    file = register.path.stat()
    comparisons = _comparisons(register, (file.st_ino, file.st_mtime_ns))
    return next((one for one in comparisons if (one.project or EVERYWHERE) == project), None)


@lru_cache(maxsize=1)
def _comparisons(register: Register, _commit: tuple[int, int]) -> list[Comparison]:
    """Slower than all the rest of a page, and the same until a commit replaces the file."""
    with register.read() as db:
        return load_overall_effects(db)


routes = [Route("/projects", project_list), Route("/project", project_page)]
