"""Prefect's API on a thread of this process, so that no server can outlive a run."""

import asyncio
import contextvars
import secrets
import socket
import threading
from collections.abc import Coroutine
from functools import cache
from typing import Any

import uvicorn
from prefect.context import SettingsContext
from prefect.settings import Profile, Settings

from rowen.engine.isolation import isolated
from rowen.errors import RowenError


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
        PREFECT_SERVER_API_AUTH_STRING=password,
    ):
        settings = Settings()
        with using(settings):
            start(listener)
    return settings


def using(settings: Settings) -> SettingsContext:
    return SettingsContext(profile=Profile(name="rowen"), settings=settings)


def start(listener: socket.socket) -> None:
    from prefect.events.clients import NullEventsClient
    from prefect.events.worker import EventsWorker
    from prefect.server.api import admin
    from prefect.server.api import server as api
    from prefect.server.database import provide_database_interface
    from sqlalchemy.schema import CreateIndex, CreateTable

    EventsWorker.set_client_override(NullEventsClient)
    # FastAPI prepares each router that a request passes, and every flow asks one of the last.
    routers: Any = sorted(api.API_ROUTERS, key=lambda one: one is not admin.router)
    api.API_ROUTERS = routers
    app = api.create_app(ephemeral=True, webserver_only=True)
    # The app's lifespan starts a task queue that no flow here needs, and whose native threads
    # can abort the interpreter as it exits.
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
