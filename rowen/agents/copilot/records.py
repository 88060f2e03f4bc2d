"""The parts of Copilot CLI's session events that Rowen reads, and the names of its tools."""

from datetime import datetime
from typing import Any

from msgspec import Struct, field

from rowen.schemas.events import Action

ACTIONS: dict[str, Action] = {
    "bash": "shell",
    "powershell": "shell",
    "view": "read",
    "edit": "edit",
    "str_replace": "edit",
    "str_replace_editor": "edit",
    "apply_patch": "edit",
    "create": "write",
    "grep": "search",
    "rg": "search",
    "glob": "search",
    "web_fetch": "web",
    "web_search": "web",
    "task": "delegate",
    "ask_user": "ask",
    "exit_plan_mode": "plan",
}
# These fetch the outcome of a call that went on in the background, which this argument names.
FETCHERS = {"read_bash": "shellId", "read_powershell": "shellId", "read_agent": "agent_id"}


class Data(Struct, rename="camel"):
    """The fields of every type of event. `Any` stands where types of event differ."""

    session_id: Any = None
    context: Any = None
    cwd: Any = None
    branch: Any = None
    content: Any = None
    reasoning_text: str | None = None
    source: Any = None
    delivery: Any = None
    is_autopilot_continuation: bool | None = None
    tool_call_id: str | None = None
    parent_tool_call_id: str | None = None
    tool_name: str | None = None
    arguments: Any = None
    success: Any = None
    result: Any = None
    error: Any = None
    decision_source: Any = None
    reason: Any = None
    summary_content: str | None = None
    hook_type: str | None = None
    output: Any = None
    total_tool_calls: int | None = None
    total_tokens: int | None = None


class Record(Struct, rename="camel"):
    type: str = ""
    id: str = ""
    timestamp: datetime | None = None
    agent_id: str | None = None
    data: Data = field(default_factory=Data)
