"""The parts of Claude Code's transcript entries that Rowen reads. The rest is never decoded."""

from datetime import datetime
from typing import Any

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


class Attachment(Struct, rename="camel", gc=False):
    type: str = ""
    command_mode: str | None = None
    prompt: Content = None
    is_meta: bool | None = None


class Preserved(Struct):
    uuids: list[str] = []


class CompactMetadata(Struct, rename="camel"):
    preserved_messages: Preserved | None = None


class Origin(Struct, gc=False):
    kind: str | None = None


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


def text_of(content: object) -> str:
    """The text of a message, a tool result or a queued prompt, in whichever shape it comes."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return text_of(content.get("text"))
    return content.text or "" if isinstance(content, Part | Block) else ""
