"""Gemini CLI's dialect of hooks."""

from rowen.agents.message import Answer, Message, has_failed, strings_in

EVENT_NAMES = {
    "session-start": "SessionStart",
    "subagent-start": "BeforeTool",
    "prompt": "BeforeAgent",
    "pre-tool": "BeforeTool",
    "post-tool": "AfterTool",
    "stop": "AfterAgent",
}


class Dialect(Message):
    agent = "gemini"
    announces_compaction = False
    hears_before_call = False

    def __init__(self, event: str, fields: dict[str, object]) -> None:
        super().__init__(event, fields)
        self.response = self.fields.get("tool_response") or {}
        # What is added to a tool's own error is dropped. A command's exit code is no such error.
        self.hears_after_call = not self.response.get("error")
        self.starts_subagent = self.tool_name == "invoke_agent"

    def failure(self) -> str | None:
        if self.tool_name != "run_shell_command":
            return None
        output = "\n".join(strings_in(self.response.get("llmContent")))
        return output if has_failed(output, "\nExit Code: ") else None

    def last_words(self) -> str:
        return self.text("prompt_response")

    def event_name(self) -> str:
        return EVENT_NAMES[self.event]

    def with_briefing(self, text: str) -> Answer:
        """These arguments replace the call's own, so all of them are sent back."""
        prompt = f"{self.tool_input['prompt']}\n\n{text}"
        return self._specific(tool_input={**self.tool_input, "prompt": prompt})

    def denied(self, reason: str) -> Answer:
        return {"decision": "deny", "reason": reason}

    def sent_back(self, reason: str) -> Answer:
        return self.denied(reason)
