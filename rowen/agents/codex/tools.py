"""Codex's tool calls and outputs, without the wrappers that each of its versions adds."""

import re
import shlex
from typing import Any

import msgspec
from msgspec import Struct

from rowen.agents.calls import describe_call, shell_failure, text_of
from rowen.guards.calls import PATCH_START, patch_calls
from rowen.schemas.events import Action, StoredCall, as_calls

ACTIONS: dict[str, Action] = {
    "shell": "shell",
    "shell_command": "shell",
    "local_shell": "shell",
    "container.exec": "shell",
    "exec_command": "shell",
    "apply_patch": "edit",
    "read_file": "read",
    "view_image": "read",
    "grep_files": "search",
    "list_dir": "search",
    "web_search": "web",
    "spawn_agent": "delegate",
    "request_user_input": "ask",
}
SCRIPT_TOOL = "exec"
SCRIPT_COMMAND = re.compile(r'\bcmd"?: *("(?:[^"\\]|\\.)*+")')
QUOTED_PATCH = re.compile(r'"\*\*\* Begin Patch(?:[^"\\]|\\.)*+"')
PATCHED_FILE = re.compile(r"\*\*\* (?:Add|Update|Delete) File: ([^\n]+?)(?=\\n[@+*]|\n|\Z)")
SHELL_FLAGS = ("-lc", "-c", "-command", "/c")
HEADER = re.compile(r"Command: |Chunk ID: |Wall time|Exit code: |Script (?:comp|fail|runn)")
EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.MULTILINE)
RUNNING = re.compile(r"^\w+ running with (session|cell) ID (\w+)", re.MULTILINE)
TRUNCATION_NOTE = re.compile(r"\A\s(?:Warning: truncated output.*\n)?Total output lines: \d+\n")
# Nothing flags an output as an error, so Codex's own complaints are known by how they start.
COMPLAINT = re.compile(
    r"(?:apply_patch verification|collab \w+|[a-z]+[_/][a-z_/]+|tool call) (?:failed|error)\b"
    r"|failed (?:to|in sandbox)|unsupported (?:custom tool )?call|execution error|unable to "
    r"|(?:patch|exec command) rejected|approval policy is"
)
SANDBOX_DENIAL = re.compile(
    r'exit_code: (\d{1,10}),.*?aggregated_output: StreamOutput \{ text: \\"(.*?)\\", truncated'
)
REJECTED = re.compile(r"\b(?:exec command|patch) rejected by user")


class Output(Struct):
    text: str
    has_failed: bool = False
    handle: str | None = None
    """The name by which later calls will poll work that is still running."""


def describe(tool: str, arguments: object) -> tuple[Action | None, str]:
    action = ACTIONS.get(tool)
    if isinstance(arguments, str):
        return (
            _describe_script(arguments) if tool == SCRIPT_TOOL else _describe_text(tool, arguments)
        )
    if isinstance(arguments, dict):
        if action == "shell" and isinstance(command := arguments.get("command"), list):
            return action, bare_command(command)
        if action == "edit":
            return _describe_text(tool, text_of(arguments.get("input")))
    return action, describe_call(action, arguments)


def _describe_text(tool: str, text: str) -> tuple[Action | None, str]:
    files = PATCHED_FILE.findall(text) if tool == "apply_patch" else []
    return ACTIONS.get(tool), " ".join(files) or text


def _describe_script(script: str) -> tuple[Action | None, str]:
    """In code mode, one call is a JavaScript program that calls the real tools."""
    if "tools.apply_patch" in script:
        return _describe_text("apply_patch", script)
    commands = [text_of(decode_json(literal)) for literal in SCRIPT_COMMAND.findall(script)]
    return ("shell", "\n".join(commands)) if any(commands) else (None, script)


def scripted_edits(script: str) -> str | None:
    """An event's `calls`, for a script whose patches are in strings or in template literals."""
    patches = [text_of(decode_json(quoted)) for quoted in QUOTED_PATCH.findall(script)]
    calls = patch_calls("\n".join(patches) or script.partition(PATCH_START)[2])
    return as_calls([StoredCall("edit", call.subject, call.text) for call in calls])


def bare_command(command: object) -> str:
    if not isinstance(command, list):
        return text_of(command)
    parts = [str(part) for part in command]
    return parts[-1] if len(parts) > 2 and parts[-2].lower() in SHELL_FLAGS else shlex.join(parts)


def awaited_handle(tool: str, arguments: object) -> str | None:
    """The handle of the running command that a call polls, if it does."""
    if isinstance(arguments, dict) and tool == "write_stdin":
        return f"session {arguments.get('session_id')}"
    if isinstance(arguments, dict) and tool == "wait":
        return f"cell {arguments.get('cell_id')}"
    return None


def unwrap_output(output: object) -> Output:
    text = text_of(output.get("content") if isinstance(output, dict) else output)
    if text.startswith("{"):
        return _from_json(text)
    if not HEADER.match(text):
        return _from_plain_text(text)
    header, _, body = text.partition("\nOutput:")
    if running := RUNNING.search(header):
        return Output(body.strip(), handle=f"{running[1]} {running[2]}")
    if header.startswith("Script failed"):
        return Output(_from_plain_text(body.rpartition("Script error:")[2].strip()).text, True)
    if header.startswith("Script"):
        printed = [text_of(part) for part in output[1:]] if isinstance(output, list) else [body]
        results = [_from_json(part.strip()) for part in printed]
        failures = (result for result in results if result.has_failed)
        return next(failures, Output("\n".join(result.text for result in results)))
    code = EXIT_CODE.search(header)
    return shell_output(code and int(code[1]), TRUNCATION_NOTE.sub("", body))


def _from_json(text: str) -> Output:
    value = decode_json(text)
    if not isinstance(value, dict):
        return Output(text)
    if "output" not in value:
        agent = value.get("agent_id") or value.get("task_name")
        return Output(text, handle=f"agent {agent}" if agent else None)
    facts = value["metadata"] if isinstance(value.get("metadata"), dict) else value
    return shell_output(facts.get("exit_code"), text_of(value["output"]))


def _from_plain_text(text: str) -> Output:
    if not COMPLAINT.match(text):
        return Output(text)
    if denial := SANDBOX_DENIAL.match(text, max(text.find("exit_code: "), 0)):
        return shell_output(denial[1], denial[2].replace("\\\\n", "\n"))
    return Output(text, has_failed=True)


def shell_output(exit_code: object, output: str) -> Output:
    return Output(shell_failure(exit_code, output), True) if exit_code else Output(output.strip())


def decode_json(text: object) -> Any:
    """The value of JSON that Codex keeps inside a string; anything else as it is."""
    try:
        return msgspec.json.decode(text) if isinstance(text, str) else text
    except msgspec.DecodeError:
        return text
