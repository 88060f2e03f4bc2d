"""The local app: its screens behind one check of access, and the server that runs it."""

import socket
import time
from http import HTTPStatus
from json import JSONDecodeError

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from rowen.errors import RowenError, UsageError
from rowen.home import Home
from rowen.register.store import Register
from rowen.web import actions, audit, finding, harvest, inbox, project, search, session
from rowen.web.access import LOOPBACK, Access
from rowen.web.rendering import FOLDER, register_of, render
from rowen.web.sitting import Sitting

SCREENS = (inbox, project, audit, finding, session, search, harvest, actions)
EXPLAINED = (HTTPException, RowenError, OSError, JSONDecodeError)


def create_app(home: Home, access: Access) -> Starlette:
    routes = [route for screen in SCREENS for route in screen.routes]
    app = Starlette(
        routes=[*routes, Mount("/static", StaticFiles(directory=str(FOLDER)))],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=access.check)],
        exception_handlers=dict.fromkeys(EXPLAINED, _error_page),
    )
    open_home(app, home)
    return app


def open_home(app: Starlette, home: Home) -> None:
    app.state.register, app.state.notices, app.state.sitting = Register(home), {}, Sitting()


def _error_page(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, why = HTTPStatus(error.status_code), error.detail
    elif isinstance(error, JSONDecodeError):
        status = HTTPStatus.CONFLICT
        why = (
            f"A file that the hooks read, in {register_of(request).home.path}, is damaged "
            f"({error}). Your next decision writes those files anew."
        )
    else:
        is_usage = isinstance(error, UsageError)
        status, why = HTTPStatus.BAD_REQUEST if is_usage else HTTPStatus.CONFLICT, str(error)
    if why == HTTPStatus.NOT_FOUND.phrase:
        why = "Rowen has no page at this address."
    return render(request, "error.html.jinja", status, why=why, status=status)


class Server(uvicorn.Server):
    """Listens on loopback as soon as it is made. Port 0 is any free one."""

    def __init__(self, home: Home, port: int, idle_seconds: float) -> None:
        try:
            self.listener = socket.create_server((LOOPBACK, port))
        except OSError as error:
            raise RowenError(
                f"Cannot listen on port {port}: {error.strerror}. Name another with --port."
            ) from None
        self.access = Access(self.listener.getsockname()[1])
        self.idle_seconds = idle_seconds
        self.app = create_app(home, self.access)
        # A log of requests would hold the token, and what was searched for.
        config = uvicorn.Config(
            self.app,
            access_log=False,
            log_config=None,
            proxy_headers=False,
            server_header=False,
            ws="none",
        )
        super().__init__(config)

    def run_until_idle(self) -> None:
        self.run([self.listener])

    async def on_tick(self, counter: int) -> bool:
        is_idle = time.monotonic() - self.access.last_used > self.idle_seconds
        return await super().on_tick(counter) or is_idle
