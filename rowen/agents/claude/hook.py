"""Claude Code's dialect of hooks."""

import os

from rowen.agents.message import Answer, Message

# A call that fails has an event of its own, and an answer under another name is dropped.
FAILURE_EVENT = "PostToolUseFailure"


class Dialect(Message):
    agent = "claude"

    def __init__(self, event: str, fields: dict[str, object]) -> None:
        super().__init__(event, fields)
        self.first_directory = os.environ.get("CLAUDE_PROJECT_DIR") or self.cwd
        self.has_failed = self.text("hook_event_name") == FAILURE_EVENT

    def failure(self) -> str | None:
        is_failure = self.has_failed and not self.fields.get("is_interrupt")
        return self.text("error") if is_failure else None

    def event_name(self) -> str:
        return FAILURE_EVENT if self.has_failed else super().event_name()

    def sent_back(self, reason: str) -> Answer:
        """A decision would be shown twice, once as the hook's error."""
        return self.with_context(reason)
