"""A project's written rules that have something wrong."""

from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from rowen.audit import audit
from rowen.register import projects
from rowen.web.rendering import register_of, render


def audit_page(request: Request) -> Response:
    register, name = register_of(request), request.query_params.get("project", "")
    with register.read() as db:
        if "\0" in name or not projects.is_known(db, name):
            raise HTTPException(HTTPStatus.NOT_FOUND, f"Rowen knows no project called “{name}”.")
    return render(request, "audit.html.jinja", audit=audit(register, name))


routes = [Route("/audit", audit_page)]
