"""What an agent sends to a hook, and the answers that it understands.

The agents mostly follow one shape, which is here. Each one's `hook.py` has where it differs. These
modules are imported at every tool call, so at their top they import nothing that Python lacks then.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Answer = dict[str, object]
AGENTS = ("claude", "codex", "gemini", "copilot")


class Message:
    agent = ""
    announces_compaction = True
    """Whether the session-start hook runs again after a compaction."""
    hears_at_start = True
    """Whether what the session-start hook prints reaches the model."""
    hears_before_call = True
    """Whether text that is given before a call reaches the model, if the call is let run."""
    hears_after_call = True
    starts_subagent = False
    """Whether this is a call that starts a subagent, in an agent that has no hook for that."""

    def __init__(self, event: str, fields: "dict[str, Any]") -> None:
        """With no fields, as when a person runs the hook, the session has no id."""
        self.event = event
        self.fields = fields
        self.session_id = self.text("session_id")
        self.is_from_subagent = bool(self.text("agent_id"))
        self.source = self.text("source").lower() or "startup"
        self.transcript = self.text("transcript_path")
        self.cwd = self.text("cwd") or os.getcwd()
        self.first_directory = self.cwd
        """The agent may have changed folder, but a session's project is that of its first."""
        self.tool_name = self.text("tool_name")
        self.tool_input = fields.get("tool_input") or {}

    def text(self, name: str) -> str:
        return str(self.fields.get(name) or "")

    def failure(self) -> str | None:
        """What a call printed, if it failed."""
        return None

    def last_words(self) -> str:
        """What the agent said before it stopped."""
        return self.text("last_assistant_message")

    def event_name(self) -> str:
        """The agent's own name for this event."""
        return {
            "session-start": "SessionStart",
            "subagent-start": "SubagentStart",
            "prompt": "UserPromptSubmit",
            "pre-tool": "PreToolUse",
            "post-tool": "PostToolUse",
            "stop": "Stop",
        }[self.event]

    def with_context(self, text: str) -> Answer:
        """The answer that tells the model something."""
        return self._specific(additionalContext=text)

    def with_briefing(self, text: str) -> Answer:
        """The answer that tells a new subagent something."""
        return self.with_context(text)

    def denied(self, reason: str) -> Answer:
        return self._specific(permissionDecision="deny", permissionDecisionReason=reason)

    def sent_back(self, reason: str) -> Answer:
        """The answer that has an agent go on instead of stopping."""
        return {"decision": "block", "reason": reason}

    def _specific(self, **parts: object) -> Answer:
        return {"hookSpecificOutput": {"hookEventName": self.event_name(), **parts}}


def message_from(agent: str, event: str, fields: "dict[str, Any]") -> Message:
    # `importlib` would be one more import at every call.
    dialect = __import__(f"rowen.agents.{agent}.hook", fromlist=["Dialect"]).Dialect
    message: Message = dialect(event, fields)
    return message


def strings_in(value: object) -> list[str]:
    """Every string among some JSON's values."""
    if isinstance(value, str):
        return [value]
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [text for part in parts for text in strings_in(part)]


def has_failed(output: str, lead: str) -> bool:
    """Whether the last exit code that follows `lead` in a command's output is not zero."""
    _, is_given, rest = output.rpartition(lead)
    return bool(is_given) and rest.startswith(tuple("-123456789"))
