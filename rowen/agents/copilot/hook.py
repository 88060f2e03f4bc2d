"""Copilot CLI's dialect of hooks: its own names for the fields, and flat answers."""

import os

from rowen.agents.message import Answer, Message, has_failed

SHELLS = ("bash", "powershell")
SEARCHED_BYTES = 1 << 20


class Dialect(Message):
    agent = "copilot"

    def __init__(self, event: str, fields: dict[str, object]) -> None:
        super().__init__(event, fields)
        # A subagent comes with a session id of its own.
        self.is_from_subagent = bool(self.text("parentAgentId"))
        self.session_id = self.text("parentAgentId") or self.text("sessionId")
        self.source = "resume" if self.source == "resume" else "startup"
        if self.text("trigger"):  # Only `preCompact` has one.
            self.source, self.hears_at_start = "compact", False
        if event == "session-end":
            from rowen.agents.copilot.folder import sessions_folder

            self.transcript = os.path.join(sessions_folder(), self.session_id, "events.jsonl")
        self.tool_name = self.text("toolName")
        self.tool_input = self.fields.get("toolArgs") or {}
        # Older versions send the arguments as JSON inside a string. A patch is a plain string.
        if isinstance(self.tool_input, str) and self.tool_input.startswith("{"):
            import json

            self.tool_input = json.loads(self.tool_input)

    def failure(self) -> str | None:
        """A command that exits with an error counts as a call that worked."""
        if error := self.text("error"):
            return error
        output = str((self.fields.get("toolResult") or {}).get("textResultForLlm", ""))
        is_failure = self.tool_name in SHELLS and has_failed(output, "with exit code ")
        return output if is_failure else None

    def last_words(self) -> str:
        """Copilot does not send them, so they are taken from the end of its transcript."""
        import json

        try:
            with open(self.text("transcriptPath"), "rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - SEARCHED_BYTES, 0))
                lines = [line for line in file if b'"assistant.message"' in line[:40]]
            return str(json.loads(lines[-1])["data"]["content"])
        except (OSError, ValueError, LookupError):
            return ""

    def with_context(self, text: str) -> Answer:
        return {"additionalContext": text}

    def denied(self, reason: str) -> Answer:
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}
