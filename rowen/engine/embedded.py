"""Prefect's API on a thread of this process, so that no server can outlive a run."""

import asyncio
import base64
import contextvars
import secrets
import socket
import threading
from collections.abc import Coroutine
from functools import cache
from typing import TYPE_CHECKING, Any

import uvicorn
from prefect.context import SettingsContext
from prefect.settings import Profile, Settings

from rowen.engine.isolation import isolated
from rowen.errors import RowenError

if TYPE_CHECKING:
    from fastapi import FastAPI


@cache
def embedded_api() -> Settings:
    """Start the API, once per process, and return the settings that reach it."""
    listener = socket.create_server(("127.0.0.1", 0))
    # Without this, each answer waits 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    password = f"rowen:{secrets.token_urlsafe()}"
    with isolated(
        PREFECT_API_URL=f"http://127.0.0.1:{listener.getsockname()[1]}/api",
        PREFECT_API_AUTH_STRING=password,
    ):
        settings = Settings()
        with using(settings):
            start(listener, password)
    return settings


def using(settings: Settings) -> SettingsContext:
    return SettingsContext(profile=Profile(name="rowen"), settings=settings)


def flow_api(password: str) -> "FastAPI":
    """The routes that a flow's run calls. Prefect's whole API takes a second longer to build."""
    from fastapi import FastAPI, Request, Response
    from prefect.server.api import admin, flow_runs, flows, task_runs

    app = FastAPI(openapi_url=None)
    for router in (admin.router, flows.router, flow_runs.router, task_runs.router):
        app.include_router(router, prefix="/api")
    expected = b"Basic " + base64.b64encode(password.encode())

    @app.middleware("http")
    async def check_password(request: Request, answer: Any) -> Any:
        given = request.headers.get("Authorization", "").encode()
        is_right = secrets.compare_digest(given, expected)
        return await answer(request) if is_right else Response(status_code=401)

    return app


def start(listener: socket.socket, password: str) -> None:
    from prefect.events.clients import NullEventsClient
    from prefect.events.worker import EventsWorker
    from prefect.server.database import provide_database_interface
    from sqlalchemy.schema import CreateIndex, CreateTable

    EventsWorker.set_client_override(NullEventsClient)
    app = flow_api(password)
    server = uvicorn.Server(
        uvicorn.Config(app, log_config=None, log_level="critical", ws="none", lifespan="off")
    )

    async def serve() -> None:
        database = provide_database_interface()
        async with (await database.engine()).begin() as connection:
            for table in database.Base.metadata.tables.values():
                await connection.execute(CreateTable(table))
                for index in table.indexes:
                    if index.unique:
                        await connection.execute(CreateIndex(index))
        await server.serve([listener])

    start_thread(server, serve())


def start_thread(server: uvicorn.Server, serving: Coroutine[Any, Any, None]) -> threading.Thread:
    """Run a server under the current settings, and return once it answers."""
    thread = threading.Thread(
        target=contextvars.copy_context().run, args=(asyncio.run, serving), daemon=True
    )
    thread.start()
    while not server.started:
        thread.join(0.01)
        if not thread.is_alive():
            raise RowenError("Prefect's in-process API did not start.")
    return thread
