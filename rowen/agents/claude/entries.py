"""The parts of Claude Code's transcript entries that Rowen reads, and their subagents."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from rowen.agents.calls import forget_oldest, text_of
from rowen.agents.ids import digest

# Subagents that Claude Code runs for itself: the compaction's summariser and input suggestions.
HOUSEKEEPING_AGENTS = ("acompact", "aprompt_suggestion")
SCRIPT_ENTRYPOINTS = ("sdk-cli", "mcp", "claude-code-github-action")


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
    git_branch: Any = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    origin: Origin | str | None = None
    entrypoint: str | None = None
    prompt_source: str | None = None
    message: Message | str | None = None
    attachment: Attachment | None = None
    compact_metadata: CompactMetadata | None = None
    operation: str | None = None
    reason: Any = None
    content: Any = None
    tool_use_result: Raw = Raw(b"null")
    call_entry: str | None = field(default=None, name="sourceToolAssistantUUID")

    @property
    def is_scripted(self) -> bool:
        """Programs built on the SDK are scripts too, unless they say that a person wrote this."""
        if self.entrypoint in SCRIPT_ENTRYPOINTS:
            return True
        return (self.entrypoint or "").startswith("sdk-") and not (
            self.origin and is_human(self.origin)
        )

    @property
    def is_from_client(self) -> bool:
        return bool(self.is_meta) or not is_human(self.origin) or self.prompt_source == "system"

    def outcome(self) -> "Outcome":
        try:
            return msgspec.json.decode(str(self.tool_use_result, "utf-8", "replace"), type=Outcome)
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


class Subagents(Struct, omit_defaults=True):
    inline_tips: dict[str, str] = {}
    """The latest entry of each subagent that shares the main file, and that subagent's id."""
    warm_ups: list[str] = []

    def identify(self, entry: Entry) -> str:
        if entry.agent_id:
            return entry.agent_id
        tips = self.inline_tips
        subagent_id = tips.pop(entry.parent_uuid or "", None)
        if not subagent_id:
            opens_task = (
                entry.type == "user"
                and not entry.parent_uuid
                and _is_only_text(_message_content(entry))
            )
            latest = None if opens_task else next(reversed(tips.values()), None)
            subagent_id = latest or f"inline-{digest(entry.uuid)[:8]}"
        tips[entry.uuid or ""] = subagent_id
        forget_oldest(tips)
        return subagent_id

    def is_housekeeping(self, subagent_id: str, entry: Entry, opens_file: bool) -> bool:
        content = _message_content(entry) if entry.parent_uuid is None else None
        if entry.type == "user" and text_of(content).strip() == "Warmup":
            self.warm_ups.append(subagent_id)
            forget_oldest(self.warm_ups)
        # Some versions leave out the prompt, and then a warm-up is this one reply.
        if opens_file and entry.type == "assistant" and _is_only_text(content):
            return True
        return subagent_id.startswith(HOUSEKEEPING_AGENTS) or subagent_id in self.warm_ups


def _message_content(entry: Entry) -> Content:
    return entry.message.content if isinstance(entry.message, Message) else entry.message


def _is_only_text(content: Content) -> bool:
    if isinstance(content, list):
        return all(block.type == "text" for block in content)
    return bool(content)
