"""`rowen doctor`'s checks of the MCP server, which it starts as the agents would."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from typing import TextIO

from rowen.agents.installed import agents_with_hooks, user_file
from rowen.agents.installer import Installer
from rowen.agents.server_file import NAME, server_file
from rowen.errors import RowenError
from rowen.feed.setup import is_server_refused
from rowen.home import Home
from rowen.tasks.hook_checks import MEND, Results
from rowen.text import clip

PATIENCE_SECONDS = 30


def check_servers(home: Home) -> Results:
    # The agents mostly have the same command.
    failure = cache(_failure)
    for installer in agents_with_hooks():
        try:
            yield from _check_agent(home, installer, failure)
        except (RowenError, OSError) as error:
            yield "problem", str(error)


def _check_agent(home: Home, installer: Installer, failure: Callable[..., str]) -> Results:
    file, hooks, title = server_file(installer), user_file(installer), installer.title
    text = file.read()
    commands = {}
    if own := file.own_server(text):
        commands[f"in {file.path}"] = [own["command"], *own["args"]]
        if own["args"][-1] != home.path.as_posix():
            yield "warning", f"{title}'s server uses another home, {own['args'][-1]}. {MEND}"
    if hooks.has_plugin_for(hooks.read()):
        commands["from the plugin"] = ["rowen", "mcp"]
    if file.is_name_taken(text):
        yield "ok", f"{file.path} has a server of your own named {NAME}. It was not started."
    elif not commands and is_server_refused(home, installer.agent):
        yield "ok", f"{title} has no MCP server, as you chose. `rowen init --mcp` adds it."
    elif not commands:
        yield "warning", f"{title} cannot ask the history: {file.path} has no MCP server. {MEND}"
    if len(commands) > 1:
        yield "warning", f"{title} has the server twice, once from the plugin. {MEND}"
    for where, command in commands.items():
        if cause := failure(*command):
            yield "warning", f"{title}, {where}: the server failed. {cause}"
        else:
            yield "ok", f"{title}, {where}: the server started and listed its tools."


def _failure(program: str, *arguments: str) -> str:
    """Empty if the server lists its tools. None is called."""
    if not shutil.which(program):
        cause = f"is gone. {MEND}" if os.path.isabs(program) else "is not on PATH."
        return f"It runs {program}, which {cause}"
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            asyncio.run(_list_tools(program, list(arguments), log))
        except Exception:  # The SDK raises groups of many kinds. The server's last words say more.
            log.seek(0)
            return clip(log.read().strip().rpartition("\n")[2], 300) or "It did not answer."
    return ""


async def _list_tools(program: str, arguments: list[str], log: TextIO) -> None:
    from mcp import ClientSession, StdioServerParameters, stdio_client

    server = StdioServerParameters(command=program, args=arguments)
    async with (
        stdio_client(server, errlog=log) as streams,
        ClientSession(*streams) as session,
        asyncio.timeout(PATIENCE_SECONDS),
    ):
        await session.initialize()
        await session.list_tools()
