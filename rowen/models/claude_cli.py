"""Models through the user's own Claude Code, with everything but the model switched off."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import tempfile
from asyncio.subprocess import PIPE
from functools import cache
from pathlib import Path

import msgspec
import psutil
from msgspec import Struct, field
from pydantic import BaseModel, ValidationError

from rowen.home.settings import Models
from rowen.models.request import (
    LimitReached,
    Meter,
    ModelError,
    ModelUnavailable,
    NoAnswer,
    Request,
    RequestFailed,
    RequestTooLong,
    reply_schema,
)
from rowen.text import clip, one_line

ISOLATION = (
    "--safe-mode",
    # For their gateway and login (`env`, `apiKeyHelper`). Safe mode keeps their hooks off.
    *("--setting-sources", "user"),
    *("--tools", ""),
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
)
ENVIRONMENT = {
    # Without these, `@path` in a transcript attaches that file. Either is enough today.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_MAX_RETRIES": "2",
}
# Input that starts with a slash would be taken for a command.
PREAMBLE = "Apply your instructions to the following.\n\n"
MAX_INPUT_BYTES = 10_000_000


class Usage(Struct):
    input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    output_tokens: int = 0


class Result(Struct):
    """The CLI's report. Its exit code and `subtype` do not tell success from failure."""

    is_error: bool = False
    structured_output: object = None
    result: str | None = None
    subtype: str | None = None
    api_error: str | None = None
    api_error_status: int | None = None
    terminal_reason: str | None = None
    usage: Usage = field(default_factory=Usage)
    total_cost_usd: float | None = None


async def call_claude_cli(
    spec: str, request: Request[BaseModel], config: Models, meter: Meter
) -> str:
    """Run `claude -p` once, and return its reply as JSON. The CLI retries by itself."""
    result = _read_result(spec, *await run(spec, request, config))
    usage = result.usage
    cached_tokens = usage.cache_creation_input_tokens + usage.cache_read_input_tokens
    meter.input_tokens = usage.input_tokens + cached_tokens
    meter.output_tokens = usage.output_tokens
    # A model that the CLI cannot price is not free.
    meter.cost_usd = result.total_cost_usd or None
    if result.is_error:
        raise _classify_error(spec, result)
    try:
        reply = request.reply_type.model_validate_json(
            msgspec.json.encode(result.structured_output)
        )
    except ValidationError:
        raise RequestFailed(f"{spec} did not reply in the form asked for.") from None
    return reply.model_dump_json(by_alias=True)


async def run(spec: str, request: Request[BaseModel], config: Models) -> tuple[bytes, bytes]:
    text = (PREAMBLE + request.text).encode()
    if len(text) > MAX_INPUT_BYTES:
        raise RequestTooLong(f"{spec} takes at most {MAX_INPUT_BYTES:,} bytes.")
    ours = {**ENVIRONMENT, "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(config.reply_tokens)}
    environment = {**os.environ, **ours}
    # The user's `env` setting overrides the environment, and `--settings` overrides that.
    settings = msgspec.json.encode({"env": ours, "disableAllHooks": True}).decode()
    # A harvest may be started by a hook, and the CLI is not then a part of that session.
    environment.pop("CLAUDECODE", None)
    # An empty folder, because the CLI tells the model about the one that it runs in.
    with tempfile.TemporaryDirectory(prefix="rowen-claude-") as folder:
        instructions = Path(folder, "instructions.md")
        instructions.write_text(request.instructions, encoding="utf-8")
        process = await asyncio.create_subprocess_exec(
            *program(spec),
            *("-p", *ISOLATION),
            *("--settings", settings),
            *("--model", spec.partition(":")[2]),
            *("--system-prompt-file", instructions),
            *("--output-format", "json"),
            *("--json-schema", reply_schema(request.reply_type)),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=folder,
            env=environment,
        )
        try:
            return await process.communicate(text)
        finally:
            if process.returncode is None:
                kill_with_children(process.pid)
                await process.wait()


def program(spec: str) -> list[str]:
    claude = shutil.which("claude")
    if not claude:
        raise ModelUnavailable(f"{spec} needs Claude Code, and there is no `claude` on PATH.")
    return [*exit_with_parent(), os.path.abspath(claude)]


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
    """`claude` may be a script that starts the real program."""
    with contextlib.suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        for process in (*parent.children(recursive=True), parent):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def _read_result(spec: str, stdout: bytes, stderr: bytes) -> Result:
    try:
        report = msgspec.json.decode(stdout)
        # With `verbose` set by an administrator, every message is printed, and the result last.
        return msgspec.convert(report[-1] if isinstance(report, list) else report, Result)
    except (msgspec.DecodeError, IndexError):
        said = clip(one_line(stderr.decode(errors="replace")), 200) or "no message"
        if "unknown option" in said:
            raise ModelUnavailable(f"{spec} needs a newer Claude Code ({said}).") from None
        raise NoAnswer(f"{spec} ended without a result ({said}).") from None


def _classify_error(spec: str, result: Result) -> ModelError:
    status, said = result.api_error_status, clip(one_line(result.result or ""), 200)
    if result.terminal_reason == "prompt_too_long" or status == 413:
        return RequestTooLong(f"{spec} found the request too long (models.chunk_tokens).")
    if result.api_error == "max_output_tokens":
        return RequestTooLong(f"{spec} ran out of reply tokens (models.reply_tokens).")
    if status == 429 or said.startswith(("You've hit your", "Credit balance")):
        return LimitReached(f"{spec} has reached a rate or plan limit: {said}")
    if status in (401, 403, 404) or "Not logged in" in said or "Unable to connect" in said:
        return ModelUnavailable(f"{spec} cannot be used: {said}")
    # Other messages may quote the request.
    reason = f"HTTP {status}" if status else result.terminal_reason or result.subtype
    is_outage = status >= 500 if status else result.terminal_reason == "api_error"
    return (NoAnswer if is_outage else RequestFailed)(f"{spec} failed: {reason}.")
