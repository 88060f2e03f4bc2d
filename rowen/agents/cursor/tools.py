"""Cursor's tools, in the terms that detectors and guards know."""

from typing import Any

from msgspec.structs import replace

from rowen.agents.calls import describe_call, note_call
from rowen.guards.calls import patch_calls
from rowen.schemas.events import Action, Event

ACTIONS: dict[str, Action] = {
    "Shell": "shell",
    "Read": "read",
    "ReadFile": "read",
    "StrReplace": "edit",
    "ApplyPatch": "edit",
    "Delete": "edit",
    "EditNotebook": "edit",
    "Write": "write",
    "Glob": "search",
    "Grep": "search",
    "rg": "search",
    "LS": "search",
    "SemanticSearch": "search",
    "WebFetch": "web",
    "WebSearch": "web",
    "Task": "delegate",
    "Subagent": "delegate",
    "AskQuestion": "ask",
    "CreatePlan": "plan",
}
USUAL_ARGUMENTS = {
    "contents": "content",
    "glob_pattern": "pattern",
    "search_term": "query",
    "target_directory": "dir_path",
    "target_notebook": "notebook_path",
    "working_directory": "workdir",
}


def as_call(event: Event, tool: str, action: Action | None, given: Any, directory: str) -> Event:
    """An event as a call of a tool. Guards read the call under its action's name."""
    usual_tool: str = "task" if action == "delegate" else action or tool
    arguments = given
    if action and isinstance(given, dict):
        arguments = {USUAL_ARGUMENTS.get(name, name): value for name, value in given.items()}
    if action == "edit" and isinstance(given, str):
        usual_tool, text = "apply_patch", " ".join(call.subject for call in patch_calls(given))
    else:
        text = describe_call(action, arguments)
    call = replace(event, kind="tool_call", text=text, tool=usual_tool, action=action)
    return replace(note_call(call, arguments, directory), tool=tool)
