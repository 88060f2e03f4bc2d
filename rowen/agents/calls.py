"""Tool calls and their outcomes, in one form for every agent, so that equal causes look equal."""

import json
import os
from typing import Any, Self

from msgspec import Struct

from rowen.agents.signs import is_own_denial, notable_part, own_tool, runs_rowen, without_own_text
from rowen.guards.calls import calls_of
from rowen.schemas.events import Action, Event, Form, Kind, StoredCall, as_calls

MAX_REMEMBERED = 64
NOT_RUN = "The call was not run."
# The arguments that say what a call does, under any agent's names. File contents are left out.
SUBJECTS: dict[Action | None, tuple[str, ...]] = {
    "shell": ("command", "cmd"),
    "read": ("file_path", "absolute_path", "path"),
    "edit": ("file_path", "notebook_path", "path"),
    "write": ("file_path", "path"),
    "search": ("pattern", "path", "dir_path"),
    "web": ("url", "query"),
    "delegate": ("description", "prompt", "task_name", "message", "objective"),
    "plan": ("plan",),
}


class Call(Struct, array_like=True, gc=False):
    """What a reader remembers of a call until its result comes."""

    own_id: str = ""
    event_id: str = ""
    tool: str = ""
    runs_rowen: bool = False
    action: Action | None = None

    @classmethod
    def of(cls, own_id: str, event: Event) -> Self:
        is_rowen = event.action == "shell" and runs_rowen(event.text)
        is_rowen = is_rowen or bool(own_tool(event.tool or "", event.text))
        return cls(own_id, event.event_id, event.tool or "", is_rowen, event.action)

    def about(self) -> dict[str, Any]:
        """The fields that tie an event to this call."""
        return {"tool": self.tool or None, "action": self.action, "call_id": self.event_id or None}

    def evidence(self, output: str, has_failed: bool) -> tuple[Kind, str, Form | None] | None:
        """What is worth keeping of the call's output, if anything."""
        if self.runs_rowen:
            return None
        if is_own_denial(output, has_failed):
            # It is nothing to learn from, but with no event the call would seem to have worked.
            return "tool_error", NOT_RUN, "collateral"
        output = without_own_text(output)
        if has_failed:
            return "tool_error", output, None
        notable = notable_part(output, self.action)
        return ("tool_result", notable[1], notable[0]) if notable else None


def describe_call(action: Action | None, arguments: object) -> str:
    if isinstance(arguments, dict):
        subject = [str(arguments[name]) for name in SUBJECTS.get(action, ()) if name in arguments]
        if subject:
            # Gemini CLI's subagents are briefed in their prompt.
            return " ".join(map(without_own_text, subject) if action == "delegate" else subject)
    return json.dumps(arguments, ensure_ascii=False) if arguments else ""


def shell_failure(exit_code: object, output: str) -> str:
    return f"Exit code {exit_code}\n{output.strip()}".strip()


def text_of(content: object) -> str:
    """The text of a message or a result: a string, a part that has `text`, or a list of these."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    text = content.get("text") if isinstance(content, dict) else getattr(content, "text", None)
    return text if isinstance(text, str) else ""


def forget_oldest(remembered: list[Any] | dict[str, Any]) -> None:
    """Keeps a reader's state small, whatever the transcript leaves unanswered."""
    if isinstance(remembered, list):
        del remembered[:-MAX_REMEMBERED]
    elif len(remembered) > MAX_REMEMBERED:
        del remembered[next(iter(remembered))]


def nested(value: Any, *names: str) -> Any:
    """`value[a][b]…`, or None where the shape differs."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def note_call(event: Event, arguments: object, directory: str, branch: str | None = None) -> Event:
    """Give a call's event what a guard's backtest needs, and its text does not have."""
    folder, stored = "", []
    for call in calls_of(event.tool or "", arguments):
        folder = folder or call.folder
        if call.kind in ("edit", "skill", "agent"):
            subject = "" if call.subject == event.text else call.subject
            stored.append(StoredCall(call.kind, subject, "" if call.kind == "agent" else call.text))
    event.directory = (os.path.join(directory, folder) if folder else directory) or None
    event.branch = branch or None
    event.calls = as_calls(stored)
    return event
