"""What every screen uses: the register, templates, addresses, forms and notices.

A handler is a plain function, which Starlette runs on a thread. A `RowenError` that it raises is
shown as a page.
"""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode, urlsplit

import jinja2
from markupsafe import Markup, escape
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from rowen import clock
from rowen.data import DATA
from rowen.findings import effects
from rowen.register.store import Register
from rowen.schemas.findings import EVERYWHERE, Finding
from rowen.schemas.guards import StoredGuard
from rowen.schemas.views import FindingView
from rowen.text import clip, counted, printable
from rowen.web.pieces import add_pieces

FOLDER = DATA / "web"
CODE_SPAN = re.compile(r"`([^`]+)`")
LOCAL_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")
AGES = {"day": 86_400, "hour": 3_600, "minute": 60}
MAX_AGE_DAYS = 30

Form = Mapping[str, str]


@dataclass(frozen=True)
class Notice:
    """What the page after a form says of it."""

    text: str
    is_error: bool = False
    undo: int | None = None
    """The step that its Undo takes back."""
    typed: str = ""
    """What was typed into a form that was refused."""


def register_of(request: Request) -> Register:
    """Its `home` is the app's. Keep no connection past the request."""
    register: Register = request.app.state.register
    return register


def render(request: Request, template: str, status_code: int = 200, **values: Any) -> Response:
    """Fill a template of `data/web`. It also gets `request`, and its own address as `here`."""
    here = f"{request.url.path}?{request.url.query}".removesuffix("?")
    notice = request.app.state.notices.pop(request.url.path, None)
    page = TEMPLATES.get_template(template).render(
        values, request=request, here=here, notice=notice
    )
    return HTMLResponse(page, status_code)


def redirect(request: Request, address: str, notice: Notice | None = None) -> Response:
    """The answer to a form. The page at that address shows the notice once."""
    address = local_address(address)
    if notice:
        request.app.state.notices[urlsplit(address).path] = notice
    return RedirectResponse(address, HTTPStatus.SEE_OTHER)


def form_route(path: str, handler: Callable[[Request, Form], Response]) -> Route:
    """A POST, whose handler gets the form's fields."""

    async def endpoint(request: Request) -> Response:
        async with request.form(max_files=0) as form:
            fields = {name: str(value) for name, value in form.items()}
        return await run_in_threadpool(handler, request, fields)

    return Route(path, endpoint, methods=["POST"])


def url(path: str, /, **query: object) -> str:
    """An address, without the parameters that are empty."""
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def local_address(address: str) -> str:
    """The address if it is one of the app's own, else the Inbox."""
    return address if LOCAL_ADDRESS.fullmatch(address) else "/inbox"


def stamp(shown: FindingView | Finding | StoredGuard) -> str:
    """What a form says that its page saw. New evidence alone does not change it."""
    if isinstance(shown, StoredGuard):
        state: tuple[object, ...] = (shown.definition, shown.enabled)
    else:
        words = shown.wording if isinstance(shown, Finding) else shown
        state = (shown.id, shown.status, shown.tier, words.title, words.why, words.how_to_apply)
    return hashlib.sha256(repr((shown.project, *state)).encode()).hexdigest()[:16]


def short_name(project: str) -> str:
    """The last part of a project's folder or remote."""
    if project == EVERYWHERE:
        return "Everywhere"
    return re.split(r"[/\\]", project.rstrip("/\\"))[-1] or project


def day(moment: datetime | None) -> str:
    return f"{moment.day} {moment:%b %Y}" if moment else "undated"


def ago(moment: datetime | None) -> str:
    if not moment:
        return "never"
    age = clock.now() - moment
    if age.days > MAX_AGE_DAYS:
        return day(moment)
    whole = ((int(age.total_seconds() // seconds), unit) for unit, seconds in AGES.items())
    return next(
        (f"{counted(number, unit)} ago" for number, unit in whole if number > 0), "just now"
    )


def prose(text: str) -> Markup:
    """Escaped, with what stands in backticks set as code."""
    return Markup(CODE_SPAN.sub(r"<code>\1</code>", str(escape(printable(text)))))


def _printable(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(FOLDER),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_printable,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(
    ago=ago,
    clip=clip,
    counted=counted,
    day=day,
    percent=lambda share: f"{100 * share:.2f}%",
    prose=prose,
    short_name=short_name,
    thousands="{:,}".format,
)
TEMPLATES.globals.update(EVERYWHERE=EVERYWHERE, effects=effects, stamp=stamp, url=url)
add_pieces(TEMPLATES)
