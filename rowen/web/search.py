"""Searching the history, with the matches marked."""

from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from rowen.errors import UsageError
from rowen.recall.search import MAX_HITS, search
from rowen.register.queries import known_projects
from rowen.web.paging import whole_number
from rowen.web.pieces import SPEAKERS, marked
from rowen.web.rendering import register_of, render

FIRST_HITS = 25
KINDS = SPEAKERS | {"finding": "Finding", "tool_call": "Call"}


def show_search(request: Request) -> Response:
    query = request.query_params.get("q", "").strip()
    project = request.query_params.get("project") or None
    limit, register = whole_number(request, "limit", FIRST_HITS), register_of(request)
    with register.read() as db:
        projects = known_projects(db)
    hits, problem = [], ""
    try:
        if project and project not in projects:
            raise UsageError(f"Rowen knows no project called {project}. Choose another.")
        if query:
            hits = search(register, query, project, limit)
    except UsageError as error:
        problem = str(error)
    return render(
        request,
        "search.html.jinja",
        HTTPStatus.BAD_REQUEST if problem else HTTPStatus.OK,
        query=query,
        project=project,
        projects=projects,
        hits=[(hit, marked(hit.text, hit.marks)) for hit in hits],
        limit=limit,
        most=MAX_HITS,
        problem=problem,
        kinds=KINDS,
    )


routes = [Route("/search", show_search)]
