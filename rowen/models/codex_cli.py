"""Models through the user's own Codex, in a home that holds nothing of theirs but the sign-in.

No flag keeps out the user's AGENTS.md, or the skill that a `$name` in the text calls up.
"""

import os
import re
import tempfile
import tomllib
from pathlib import Path

import msgspec
import tomlkit
from msgspec import Struct, field
from pydantic import BaseModel
from pydantic_ai.profiles.openai import OpenAIJsonSchemaTransformer

from rowen.files import read_text
from rowen.home.settings import Models
from rowen.models.programs import as_input, briefly, checked_reply, error_for, run_program
from rowen.models.request import Meter, ModelError, ModelUnavailable, Request

SIGN_IN_FILES = ("auth.json", ".env")
SIGN_IN_SETTINGS = (
    "model_provider",
    "model_providers",
    "openai_base_url",
    "chatgpt_base_url",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
)
FEATURES_OFF = (
    *("shell_tool", "shell_snapshot", "view_image", "image_generation", "sleep_tool", "goals"),
    *("browser_use", "computer_use", "tool_suggest", "hooks", "plugins", "apps", "memories"),
    *("daemon_auto_start", "daemon_updates", "unbounded_connection_retries"),
)
ISOLATION = {
    "features": dict.fromkeys(FEATURES_OFF, False),
    "agents": {"enabled": False},
    "tools": {
        "experimental_request_user_input": {"enabled": False},
        "update_plan": {"enabled": False},
    },
    "web_search": "disabled",
    "project_root_markers": [],
    "project_doc_max_bytes": 0,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "approval_policy": "never",
    "sandbox_mode": "read-only",
    "analytics": {"enabled": False},
    "check_for_update_on_startup": False,
}
# The remaining tools come with a model's entry in the catalog, and no setting removes them.
WITHOUT_TOOLS: dict[str, object] = {
    "tool_mode": None,
    "shell_type": "disabled",
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
    "multi_agent_version": None,
}
SYSTEM_SKILLS = Path("/etc/codex/skills")
MAX_INPUT_BYTES = 1_000_000


class Catalog(Struct):
    models: list[dict[str, object]]


class Usage(Struct):
    input_tokens: int = 0
    output_tokens: int = 0


class Item(Struct):
    type: str = ""
    text: str = ""


class Failure(Struct):
    message: str = ""


class Event(Struct):
    type: str
    item: Item = field(default_factory=Item)
    usage: Usage = field(default_factory=Usage)
    error: Failure = field(default_factory=Failure)


async def call_codex_cli(
    spec: str, request: Request[BaseModel], config: Models, meter: Meter
) -> str:
    """Run `codex exec` once, and return its reply as JSON. Codex retries by itself."""
    text = as_input(spec, request.text, MAX_INPUT_BYTES)
    with tempfile.TemporaryDirectory(prefix="rowen-codex-") as folder:
        stdout, stderr = await _run(spec, request, text, Path(folder))
    try:
        *events, last = msgspec.json.Decoder(Event).decode_lines(stdout)
    except ValueError:
        raise _did_not_start(spec, stderr) from None
    if last.type != "turn.completed":
        raise _classify_error(spec, last.error.message)
    meter.input_tokens, meter.output_tokens = last.usage.input_tokens, last.usage.output_tokens
    replies = (event.item.text for event in reversed(events) if event.item.type == "agent_message")
    return checked_reply(spec, request, next(replies, ""))


async def _run(
    spec: str, request: Request[BaseModel], text: bytes, folder: Path
) -> tuple[bytes, bytes]:
    theirs = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    variables = dict.fromkeys(("HOME", "CODEX_HOME", "CODEX_SQLITE_HOME"), str(folder))
    listed, stderr = await run_program(
        spec, "debug", "models", "--bundled", stdin=b"", folder=folder, variables=variables
    )
    try:
        models = msgspec.json.decode(listed, type=Catalog).models
    except msgspec.DecodeError:
        raise _did_not_start(spec, stderr) from None
    catalog, schema = folder / "catalog.json", folder / "schema.json"
    catalog.write_bytes(msgspec.json.encode(Catalog([one | WITHOUT_TOOLS for one in models])))
    strict = OpenAIJsonSchemaTransformer(request.reply_type.model_json_schema(), strict=True)
    schema.write_bytes(msgspec.json.encode(strict.walk()))
    instructions = folder / "instructions.md"
    instructions.write_text(request.instructions, encoding="utf-8")
    files = {"model_catalog_json": str(catalog), "model_instructions_file": str(instructions)}
    settings = {**_sign_in_settings(spec, theirs), **ISOLATION, **files, "skills": _no_skills()}
    (folder / "config.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")
    # Links, not copies: Codex renews a token through one, so the user's own sign-in stays valid.
    for name in SIGN_IN_FILES:
        if (theirs / name).is_file():
            (folder / name).symlink_to((theirs / name).absolute())
    return await run_program(
        spec,
        # A Codex that does not know one of the settings must refuse, not run without it.
        *("exec", "--strict-config", "--ephemeral", "--skip-git-repo-check", "--json"),
        *("--model", spec.partition(":")[2], "--output-schema", schema, "-"),
        stdin=text,
        folder=folder,
        variables=variables,
    )


def _no_skills() -> dict[str, object]:
    """An administrator's skills are found from any home, and go off only one by one."""
    each = [{"path": str(path), "enabled": False} for path in SYSTEM_SKILLS.rglob("SKILL.md")]
    return {"include_instructions": False, "bundled": {"enabled": False}, "config": each}


def _sign_in_settings(spec: str, codex_home: Path) -> dict[str, object]:
    path = codex_home / "config.toml"
    try:
        settings = tomllib.loads(read_text(path)) if path.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise ModelUnavailable(f"{spec} cannot be used: {path} is not TOML ({error}).") from None
    store = settings.get("cli_auth_credentials_store")
    if store in ("keyring", "auto") and not (codex_home / "auth.json").exists():
        raise ModelUnavailable(
            f"{spec} cannot use a sign-in that is kept in the keyring. "
            f'Set cli_auth_credentials_store = "file" in {path}, and run `codex login`.'
        )
    return {key: settings[key] for key in SIGN_IN_SETTINGS if key in settings}


def _did_not_start(spec: str, stderr: bytes) -> ModelError:
    lines = stderr.decode(errors="replace").splitlines()
    said = briefly(" ".join(line for line in lines if not line.startswith("WARNING")))
    return ModelUnavailable(f"{spec} did not start. Is Codex up to date? It said: {said}")


def _classify_error(spec: str, message: str) -> ModelError:
    """Codex reports a failure in words alone."""
    statuses = {
        r"context window|context_length_exceeded": 413,
        r"hit your usage limit|Quota exceeded|out of credits": 429,
        r"sign in again|Missing environment variable|model is not supported|model_not_found": 401,
        r'^\{\s*"(error|detail)"': 400,
    }
    for words, status in statuses.items():
        if re.search(words, message):
            return error_for(spec, status, message)
    stated = re.search(r"status:? (\d{3})\b", message)
    return error_for(spec, int(stated[1]) if stated else None, message)
