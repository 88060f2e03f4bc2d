"""The Prefect server of `rowen serve`: the user's, or one on a thread of this process."""

import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
import uvicorn
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.settings import Settings

from rowen.engine.embedded import start_thread, using
from rowen.engine.isolation import showing_only
from rowen.errors import RowenError
from rowen.files import read_text, write_atomically
from rowen.home import Home
from rowen.home.schedule import Serving, password_file, prefect_folder
from rowen.models.network import certificate_problem

CREDENTIALS = ("PREFECT_API_AUTH_STRING", "PREFECT_API_KEY")
STOP_SECONDS = 10


@contextmanager
def reaching(home: Home, server: Serving) -> Iterator[None]:
    """Point Prefect at a server, in this process and in those that it starts."""
    settings = {"PREFECT_API_URL": server.api_url}
    if server.api_url.startswith("https:") and (problem := certificate_problem()):
        raise RowenError(problem)
    if server.is_own_server:
        password = _own_password(home)
        settings |= {
            "PREFECT_API_AUTH_STRING": password,
            "PREFECT_SERVER_API_AUTH_STRING": password,
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(prefect_folder(home) / "ui"),
            "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
        }
    else:
        settings |= {name: os.environ[name] for name in CREDENTIALS if name in os.environ}
    with showing_only(prefect_folder(home), settings), using(Settings()):
        yield


@contextmanager
def own_server(home: Home, port: int) -> Iterator[Serving]:
    """A server with the UI and the scheduler. As a thread, it cannot outlive this process."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise RowenError(f"Cannot listen on port {port}: {error}. Try another --port.") from None
    address = Serving(f"http://127.0.0.1:{listener.getsockname()[1]}/api", is_own_server=True)
    with listener, reaching(home, address):
        from prefect.server.api.server import create_app

        server = uvicorn.Server(uvicorn.Config(create_app(), log_config=None, log_level="critical"))
        try:
            thread = start_thread(server, server.serve([listener]))
        except RowenError:
            raise RowenError(
                f"Prefect's server did not start. Deleting {prefect_folder(home)} resets it, "
                "and loses only the UI's history."
            ) from None
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join(STOP_SECONDS)


@contextmanager
def users_server(home: Home, api_url: str) -> Iterator[Serving]:
    address = Serving(api_url.rstrip("/").removesuffix("/api"), is_own_server=False)
    # People give the UI's address too. Prefect Cloud's has `/api` in the middle.
    address.api_url += "" if "/api/" in address.api_url else "/api"
    with reaching(home, address):
        yield address


@contextmanager
def connected() -> Iterator[SyncPrefectClient]:
    """A client of the server being reached, whose failures are put in plain words."""
    with get_client(sync_client=True) as client:
        try:
            yield client
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            remedy = f" Set {' or '.join(CREDENTIALS)}." if status in (401, 403) else ""
            raise RowenError(f"{client.api_url} answered HTTP {status}.{remedy}") from None
        except httpx.TransportError as error:
            raise RowenError(f"Cannot reach Prefect at {client.api_url}: {error}") from None


def _own_password(home: Home) -> str:
    if not password_file(home).exists():
        write_atomically(password_file(home), f"rowen:{secrets.token_urlsafe()}\n")
    return read_text(password_file(home)).strip()
