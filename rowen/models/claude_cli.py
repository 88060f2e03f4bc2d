"""Models through the user's own Claude Code, with everything but the model switched off."""

import tempfile
from pathlib import Path

import msgspec
from msgspec import Struct, field
from pydantic import BaseModel

from rowen.home.settings import Models
from rowen.models.programs import as_input, briefly, checked_reply, error_for, run_program
from rowen.models.request import (
    BadReply,
    Meter,
    ModelError,
    ModelUnavailable,
    NoAnswer,
    Request,
    RequestFailed,
    RequestTooLong,
    reply_schema,
)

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
        return checked_reply(spec, request, msgspec.json.encode(result.structured_output))
    except BadReply as error:
        # The CLI has asked again already.
        raise RequestFailed(str(error)) from None


async def run(spec: str, request: Request[BaseModel], config: Models) -> tuple[bytes, bytes]:
    text = as_input(spec, request.text, MAX_INPUT_BYTES)
    ours = {**ENVIRONMENT, "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(config.reply_tokens)}
    # The user's `env` setting overrides the environment, and `--settings` overrides that.
    settings = msgspec.json.encode({"env": ours, "disableAllHooks": True}).decode()
    # An empty folder, because the CLI tells the model about the one that it runs in.
    with tempfile.TemporaryDirectory(prefix="rowen-claude-") as folder:
        instructions = Path(folder, "instructions.md")
        instructions.write_text(request.instructions, encoding="utf-8")
        return await run_program(
            spec,
            *("-p", *ISOLATION),
            *("--settings", settings),
            *("--model", spec.partition(":")[2]),
            *("--system-prompt-file", instructions),
            *("--output-format", "json"),
            *("--json-schema", reply_schema(request.reply_type)),
            stdin=text,
            folder=Path(folder),
            variables=ours,
        )


def _read_result(spec: str, stdout: bytes, stderr: bytes) -> Result:
    try:
        report = msgspec.json.decode(stdout)
        # With `verbose` set by an administrator, every message is printed, and the result last.
        return msgspec.convert(report[-1] if isinstance(report, list) else report, Result)
    except (msgspec.DecodeError, IndexError):
        said = briefly(stderr.decode(errors="replace"))
        if "unknown option" in said:
            raise ModelUnavailable(f"{spec} needs a newer Claude Code ({said}).") from None
        raise NoAnswer(f"{spec} ended without a result ({said}).") from None


def _classify_error(spec: str, result: Result) -> ModelError:
    status, said = result.api_error_status, briefly(result.result or "")
    if result.terminal_reason == "prompt_too_long":
        return error_for(spec, 413, said)
    if result.api_error == "max_output_tokens":
        return RequestTooLong(f"{spec} ran out of reply tokens (models.reply_tokens).")
    if said.startswith(("You've hit your", "Credit balance")):
        return error_for(spec, 429, said)
    if "Not logged in" in said or "Unable to connect" in said:
        return error_for(spec, 401, said)
    if status:
        return error_for(spec, status, said)
    kind = NoAnswer if result.terminal_reason == "api_error" else RequestFailed
    return kind(f"{spec} failed: {result.terminal_reason or result.subtype}.")
