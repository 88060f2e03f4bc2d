"""OpenCode's tools: their names and arguments in the common form, and how a call ended."""

import re
from typing import Any

from rowen.agents.calls import nested, shell_failure, text_of
from rowen.agents.opencode.records import ToolState
from rowen.guards.calls import patch_calls
from rowen.schemas.events import Action

# 2.x renamed some tools. A cause is the same before and after an upgrade.
FORMER_NAMES = {"shell": "bash", "subagent": "task", "patch": "apply_patch"}
ACTIONS: dict[str, Action] = {
    "bash": "shell",
    "read": "read",
    "edit": "edit",
    "multiedit": "edit",
    "apply_patch": "edit",
    "write": "write",
    "glob": "search",
    "grep": "search",
    "list": "search",
    "webfetch": "web",
    "websearch": "web",
    "codesearch": "web",
    "task": "delegate",
    "question": "ask",
    "plan_exit": "plan",
}
COMMON_KEYS = {
    "filePath": "file_path",
    "oldString": "old_string",
    "newString": "new_string",
    "patchText": "patch",
}
KEYS_BY_TOOL = {
    "read": {"path": "file_path"},
    "edit": {"path": "file_path"},
    "write": {"path": "file_path"},
    "task": {"agent": "subagent_type"},
    "skill": {"id": "name"},
}
EXIT_LINE = re.compile(r"(?:\A|\n)Exited with code -?\d+\Z")
REPORT = re.compile(r"<(task_result|subagent)\b[^>]{0,200}>(.*)</\1>", re.DOTALL)
REJECTED = re.compile(r"(?:Error: )?The user (?:rejected|declined|dismissed) ")
INTERRUPTED = ("Tool execution aborted", "Tool execution interrupted")
# 2.x puts a person's reason where it puts these, which are its own.
REFUSED_BY_CLIENT = ("Permission denied", "This non-interactive run ")


def common_arguments(tool: str, arguments: Any) -> Any:
    if not isinstance(arguments, dict) or tool not in (*ACTIONS, *KEYS_BY_TOOL):
        return arguments
    keys = COMMON_KEYS | KEYS_BY_TOOL.get(tool, {})
    common = {keys.get(key, key): value for key, value in arguments.items()}
    if paths := [call.subject for call in patch_calls(text_of(common.get("patch")))]:
        common["file_path"] = " ".join(paths)
    return common


def outcome_of(tool: str, state: ToolState) -> tuple[str, bool]:
    """A call's output and whether it failed. A command that exits 1 is still `completed`."""
    if state.status == "error":
        return text_of(nested(state.error, "message") or state.error).strip(), True
    output = text_of(state.output or state.content).strip()
    if tool == "bash" and (exit_code := nested(state.metadata, "exit")):
        return shell_failure(exit_code, EXIT_LINE.sub("", output)), True
    return output, tool == "invalid"


def rejection_in(state: ToolState, error: str) -> str | None:
    """None unless a person refused the call; then the reason that they gave, if any."""
    if REJECTED.match(error):
        return error.partition("feedback: ")[2]
    is_refused = nested(state.error, "type") == "permission.rejected"
    return error if is_refused and not error.startswith(REFUSED_BY_CLIENT) else None


def report_in(output: str) -> str:
    report = REPORT.search(output)
    return report[2].strip() if report else output


def typed_answers(state: ToolState) -> str:
    """The answers to a question that are none of the agent's own options."""
    offered = [
        nested(option, "label")
        for question in _listed(nested(state.input, "questions"))
        for option in _listed(nested(question, "options"))
    ]
    given = (one for some in _listed(nested(state.metadata, "answers")) for one in _listed(some))
    return text_of([answer for answer in given if answer not in offered])


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
