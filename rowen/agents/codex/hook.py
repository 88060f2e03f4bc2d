"""Codex CLI's dialect of hooks. It drops an answer that has one key too many."""

from rowen.agents.message import Message, strings_in


class Dialect(Message):
    agent = "codex"

    def failure(self) -> str | None:
        """Codex gives no exit code, so any command's output may be that of a failure."""
        if self.tool_name != "Bash":
            return None
        return "\n".join(strings_in(self.fields.get("tool_response"))) or None
