"""The parts of Claude Code's transcript entries that Rowen reads. The rest is never decoded."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, Struct, field


class Part(Struct, gc=False):
    text: str | None = None


class Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: str | list[Part | str] | Part | None = None
    is_error: bool | None = None


Content = str | list[Block] | None


class Message(Struct, gc=False):
    content: Content = None
    model: str | None = None


class Origin(Struct, gc=False):
    kind: str | None = None


def is_human(origin: Origin | str | None) -> bool:
    return (origin.kind if isinstance(origin, Origin) else origin) in (None, "human")


class Attachment(Struct, rename="camel", gc=False):
    type: str = ""
    command_mode: str | None = None
    prompt: Content = None
    is_meta: bool | None = None
    origin: Origin | str | None = None

    @property
    def is_typed(self) -> bool:
        return self.command_mode in (None, "prompt") and not self.is_meta and is_human(self.origin)


class Preserved(Struct):
    uuids: list[str] = []


class CompactMetadata(Struct, rename="camel"):
    preserved_messages: Preserved | None = None


class Entry(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    timestamp: datetime | None = None
    cwd: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    origin: Origin | str | None = None
    message: Message | str | None = None
    attachment: Attachment | None = None
    compact_metadata: CompactMetadata | None = None
    operation: str | None = None
    reason: Any = None
    content: Any = None
    tool_use_result: Raw = Raw(b"null")
    call_entry: str | None = field(default=None, name="sourceToolAssistantUUID")

    def outcome(self) -> "Outcome":
        try:
            return msgspec.json.decode(self.tool_use_result, type=Outcome)
        except msgspec.DecodeError:
            return Outcome()


class Option(Struct):
    label: str = ""


class Question(Struct):
    options: list[Option] = []


class Outcome(Struct, rename="camel"):
    """`toolUseResult`, for the two tools whose structured result matters."""

    status: str | None = None
    agent_id: str | None = None
    total_tool_use_count: int | None = None
    total_tokens: int | None = None
    questions: list[Question] = []
    answers: dict[str, str] = {}

    def typed_answers(self) -> str:
        """The answers that the person wrote, and did not just pick."""
        offered = {option.label for question in self.questions for option in question.options}
        return "\n".join(
            answer
            for answer in self.answers.values()
            if answer.strip() and answer not in offered and not set(answer.split(", ")) <= offered
        )
