"""Running an agent's own program for one call to its model."""

import asyncio
import contextlib
import os
import shutil
import subprocess
from asyncio.subprocess import PIPE
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import psutil
from pydantic import BaseModel, ValidationError

from rowen.home.settings import AGENT_PROGRAMS
from rowen.models.request import (
    BadReply,
    LimitReached,
    ModelError,
    ModelUnavailable,
    NoAnswer,
    Request,
    RequestFailed,
    RequestTooLong,
)
from rowen.text import clip, one_line

# Input that starts with a slash would be taken for a command.
PREAMBLE = "Apply your instructions to the following.\n\n"


def program(spec: str) -> list[str]:
    provider = spec.partition(":")[0]
    name = provider.removesuffix("-cli")
    if not (path := shutil.which(name)):
        title = AGENT_PROGRAMS[provider]
        raise ModelUnavailable(f"{spec} needs {title}, and there is no `{name}` on PATH.")
    return [*exit_with_parent(), os.path.abspath(path)]


def as_input(spec: str, text: str, max_bytes: int) -> bytes:
    data = (PREAMBLE + text).encode()
    if len(data) > max_bytes:
        raise RequestTooLong(f"{spec} takes at most {max_bytes:,} bytes.")
    return data


async def run_program(
    spec: str, *arguments: str | Path, stdin: bytes, folder: Path, variables: Mapping[str, str]
) -> tuple[bytes, bytes]:
    """Its output and its errors. A call that is cancelled ends the program."""
    environment = {**os.environ, **variables}
    # A harvest may be started by a hook, and the program is not then a part of that session.
    for mark in ("CLAUDECODE", "CODEX_THREAD_ID"):
        environment.pop(mark, None)
    process = await asyncio.create_subprocess_exec(
        *program(spec),
        *arguments,
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        cwd=folder,
        env=environment,
    )
    try:
        return await process.communicate(stdin)
    finally:
        if process.returncode is None:
            kill_with_children(process.pid)
            await process.wait()


def checked_reply(spec: str, request: Request[BaseModel], reply: str | bytes) -> str:
    try:
        return request.reply_type.model_validate_json(reply).model_dump_json(by_alias=True)
    except ValidationError:
        raise BadReply(f"{spec} did not reply in the form asked for.") from None


def error_for(spec: str, status: int | None, message: str) -> ModelError:
    """Only a limit or a refusal is quoted: other messages may quote the request."""
    if status == 413:
        return RequestTooLong(f"{spec} found the request too long (models.chunk_tokens).")
    if status == 429:
        return LimitReached(f"{spec} has reached a rate or plan limit: {briefly(message)}")
    if status in (401, 403, 404):
        return ModelUnavailable(f"{spec} cannot be used: {briefly(message)}")
    if status is None:
        return NoAnswer(f"{spec} got no answer from its service.")
    return (NoAnswer if status >= 500 else RequestFailed)(f"{spec} failed: HTTP {status}.")


def briefly(message: str) -> str:
    return clip(one_line(message), 200) or "no message"


@cache
def exit_with_parent() -> list[str]:
    """A prefix that has Linux end a command even when Rowen is killed outright."""
    if not (setpriv := shutil.which("setpriv")):
        return []
    guard = [setpriv, "--pdeathsig", "KILL"]
    # BusyBox's setpriv lacks the option.
    trial = subprocess.run([*guard, setpriv, "--help"], capture_output=True)
    return [] if trial.returncode else guard


def kill_with_children(pid: int) -> None:
    """The program may be a script that starts the real one."""
    with contextlib.suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        for process in (*parent.children(recursive=True), parent):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
