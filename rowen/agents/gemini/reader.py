"""Reading Gemini CLI's chats: one JSON object that is rewritten, or JSONL that is appended to."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from rowen.agents.authors import own_words
from rowen.agents.calls import Call, describe_call, nested, note_call, shell_failure, text_of
from rowen.agents.folders import gemini_folders
from rowen.agents.gemini.project import project_folder
from rowen.agents.ids import digest, is_unique
from rowen.agents.source import Memory, Source
from rowen.agents.turns import Turns
from rowen.clock import believable
from rowen.schemas.events import Action, Detail, Event, Kind, as_detail

AGENT = "gemini"
USUAL_PATH = re.compile(r"[/\\]chats[/\\](?:session-[^/\\]+|[0-9a-f-]{36}[/\\][\w-]+)\.jsonl?\Z")
HEADER = re.compile(rb'"projectHash"\s*:|"sessionId"[^{}]{0,200}"startTime"\s*:')
SPREAD_OVER_LINES = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{[ \t]*[\r\n]")
ACTIONS: dict[str, Action] = {
    "run_shell_command": "shell",
    "read_file": "read",
    "read_many_files": "read",
    "replace": "edit",
    "write_file": "write",
    "glob": "search",
    "grep_search": "search",
    "search_file_content": "search",
    "list_directory": "search",
    "web_fetch": "web",
    "google_web_search": "web",
    "delegate_to_agent": "delegate",
    "invoke_agent": "delegate",
    "codebase_investigator": "delegate",
    "ask_user": "ask",
    "exit_plan_mode": "plan",
}
MACHINE_TEXT = (
    "<session_context>",
    "System: ",
    "This is the Gemini CLI. We are setting up",
    "I ran the following shell command:",
)
ADDED_TEXT = re.compile(r"--- Content from referenced files ---|Here is the user's editor context")
HOOK_BLOCKED = "Agent execution blocked: "
# A stop hook's reason is saved as an unmarked turn, sooner after the reply than anyone can type.
HOOK_DELAY = timedelta(seconds=1)
CANCELLED = ("Request cancelled", "User cancelled the request")
SHELL_FOOTER = re.compile(
    r"(Error(?=: \(none\))|Stderr(?=: \(empty\))"
    r"|Exit Code|Signal|Background PIDs|Process Group PGID): (.*)"
)
SHELL_OUTPUT = re.compile(r"^(?:Output|Stdout): ", re.MULTILINE)
# A message gains calls and results after it is first written, so each has a block of its own.
THOUGHTS_BLOCK, CALL_BLOCKS_FROM = 1, 2


class ToolCall(Struct):
    name: str = ""
    args: Any = None
    status: str | None = None
    result: Any = None
    timestamp: datetime | None = None


class Thought(Struct):
    description: str | None = None


class Update(Struct):
    messages: list["Record"] | None = None


class Record(Struct, rename="camel"):
    """A header, a message, or an update. A whole chat is a header with its messages."""

    session_id: str | None = None
    project_hash: str | None = None
    kind: str | None = None
    messages: list["Record"] | None = None
    update: Update | None = field(default=None, name="$set")
    id: str | None = None
    type: str | None = None
    timestamp: datetime | None = None
    content: Any = None
    display_content: Any = None
    thoughts: list[Thought] | None = None
    tool_calls: list[ToolCall] | None = None
    rewind_to: str | None = field(default=None, name="$rewindTo")


DECODER = msgspec.json.Decoder(Record)


folders = gemini_folders


def claims(path: str) -> bool:
    return bool(USUAL_PATH.search(path))


def recognises(path: str, head: bytes) -> bool:
    return bool(HEADER.search(head))


def is_subagent(path: str) -> bool:
    return Path(path).parent.parent.name == "chats"


def read(source: Source) -> Iterator[Event]:
    parser = Parser(source)
    if not SPREAD_OVER_LINES.match(source.head(256)):
        yield from latest_copies(source.events(DECODER, parser.events_of))
    elif document := source.document(DECODER):
        data, chat = document
        parser.identify(chat)
        offset = 0
        for message in chat.messages or []:
            offset = max(offset, data.find(f'"{message.id}"'.encode(), offset))
            yield from parser.message(message, offset)


def latest_copies(events: Iterator[Event]) -> Iterator[Event]:
    """Each event once, where it first came, with the words of its message's last copy."""
    found: dict[str, Event] = {}
    for event in events:
        first = found.setdefault(event.event_id, event)
        # Old tool output is masked in later copies, so there the first is the true one.
        if event.kind in ("prompt", "reply", "thinking"):
            first.text = event.text
    yield from found.values()


class State(Memory):
    subagent_id: str | None = None
    turns: Turns = field(default_factory=Turns)
    stopped_at: datetime | None = None
    """When the agent ended its turn, if that is the latest message."""
    hook_reason: str = ""
    """A digest of what a hook last said."""


class Parser:
    def __init__(self, source: Source) -> None:
        self.path = source.path
        self.state = source.state(State)
        self.state.session_id = self.state.session_id or source.path.stem
        self.entry_id = ""
        self.offset = 0

    def events_of(self, record: Record, offset: int) -> Iterator[Event]:
        if record.type:
            yield from self.message(record, offset)
            return
        if record.session_id:
            self.identify(record)
        if count := self.state.turns.count_from(record.rewind_to):
            self.offset = offset
            yield from self.state.turns.take_back(count, self.event("notice", ""))
        for message in record.messages or []:
            yield from self.message(message, offset)
        if record.update:
            yield from self.history(record.update.messages or [], offset)

    def history(self, messages: list[Record], offset: int) -> Iterator[Event]:
        """The conversation, written again. What a compression keeps has new ids."""
        texts = [spoken(message.display_content or message.content) for message in messages]
        for at, (message, text) in enumerate(zip(messages, texts, strict=True)):
            self.state.stopped_at = None
            if message.type == "user" and "</state_snapshot>" in text:
                self.enter(message, text, offset)
                yield self.compaction(text, texts[at + 1 :])
                break
            if message.type != "user" or not self.state.turns.saying([typed_words(text)]):
                yield from self.message(message, offset)
        self.state.stopped_at = None

    def identify(self, header: Record) -> None:
        state = self.state
        state.may_be_empty = True
        state.session_id = header.session_id or state.session_id
        state.directory = state.directory or project_folder(self.path, header.project_hash or "")
        if is_subagent(str(self.path)):
            state.subagent_id, state.session_id = state.session_id, self.path.parent.name
        elif header.kind == "subagent":
            state.subagent_id = self.path.stem

    def event(self, kind: Kind, text: str, block: int = 0, **more: Any) -> Event:
        state = self.state
        return Event(
            self.entry_id, block, state.session_id, kind, state.moment, text, self.offset,
            state.subagent_id, **more,
        )  # fmt: skip

    def enter(self, message: Record, text: str, offset: int) -> None:
        state = self.state
        state.moment = believable(message.timestamp) or state.moment
        own_id = message.id or ""
        scoped_id = digest(state.subagent_id or state.session_id, own_id or (state.moment, text))
        self.entry_id, self.offset = own_id if is_unique(own_id) else scoped_id, offset

    def message(self, message: Record, offset: int) -> Iterator[Event]:
        state = self.state
        text = spoken(message.display_content or message.content)
        self.enter(message, text, offset)
        if message.type == "gemini":
            yield from self.answer(message, text)
            state.stopped_at = state.moment if text and not message.tool_calls else None
        elif message.type == "user":
            yield from self.user(message, text)
            state.stopped_at, state.hook_reason = None, ""
        elif message.type not in ("info", "warning", "error"):
            state.may_be_empty = False
        elif text.startswith(HOOK_BLOCKED):
            state.hook_reason = digest(text.removeprefix(HOOK_BLOCKED))
        elif text.startswith(CANCELLED) and not state.was_stopped:
            state.stopped_at = None
            yield self.event("interruption", text)

    def user(self, message: Record, text: str) -> Iterator[Event]:
        state = self.state
        if text.startswith(("<state_snapshot>", "<scratchpad>")):
            yield self.compaction(text, [])
        elif not state.subagent_id and (typed := typed_words(text)):
            state.was_stopped = False
            delay = state.moment - (state.stopped_at or state.moment)
            if timedelta(0) < delay < HOOK_DELAY or digest(text) == state.hook_reason:
                yield self.event("notice", typed, form="message")
            else:
                yield from state.turns.add(self.event("prompt", typed), message.id)

    def compaction(self, text: str, kept: list[str]) -> Event:
        preserved = self.state.turns.saying(map(typed_words, kept))
        return self.event(
            "compaction",
            text[max(text.rfind("<state_snapshot>"), 0) :],
            compact_event_id=f"{self.state.session_id}:{self.offset}",
            detail=as_detail(Detail(preserved)) if preserved else None,
        )

    def answer(self, message: Record, text: str) -> Iterator[Event]:
        self.state.was_stopped, self.state.turns.is_answered = False, True
        thoughts = [thought.description for thought in message.thoughts or []]
        if thinking := text_of(thoughts).strip():
            yield self.event("thinking", thinking, THOUGHTS_BLOCK)
        if text:
            yield self.event("reply", text)
        for number, call in enumerate(message.tool_calls or []):
            yield from self.tool_call(call, CALL_BLOCKS_FROM + 2 * number)

    def tool_call(self, record: ToolCall, block: int) -> Iterator[Event]:
        self.state.moment = believable(record.timestamp) or self.state.moment
        action = ACTIONS.get(record.name)
        text = describe_call(action, record.args)
        event = self.event("tool_call", text, block, tool=record.name, action=action)
        yield note_call(event, record.args, self.state.directory)
        call = Call.of("", event)
        output, has_failed = outcome_of(record, action)
        if record.status == "cancelled":
            self.state.was_stopped = True
            yield self.event("rejection", output or "Cancelled", block + 1, **call.about())
        elif action == "delegate" and output and not has_failed:
            yield self.event("tool_result", output, block + 1, form="report", **call.about())
        elif evidence := call.evidence(output, has_failed):
            kind, text, form = evidence
            yield self.event(kind, text, block + 1, form=form, **call.about())


def typed_words(text: str) -> str:
    words = own_words(ADDED_TEXT.split(text, maxsplit=1)[0])
    return "" if text.startswith(MACHINE_TEXT) or words.startswith(MACHINE_TEXT) else words


def without_hook_context(output: str) -> str:
    """Hooks add theirs at the end, with any `<` in it escaped."""
    while output.endswith("</hook_context>"):
        output = output.rpartition("<hook_context>")[0].rstrip()
    return output


def spoken(content: object) -> str:
    parts = content if isinstance(content, list) else [content]
    return text_of([part for part in parts if not nested(part, "thought")]).strip()


def outcome_of(call: ToolCall, action: Action | None) -> tuple[str, bool]:
    """A call's output and whether it failed. A command that exits 1 still has `success`."""
    parts = call.result if isinstance(call.result, list) else [call.result]
    responses = [nested(part, "functionResponse", "response") for part in parts]
    error = text_of([nested(response, "error") for response in responses])
    output = error or text_of([nested(response, "output") for response in responses])
    output = without_hook_context((output or text_of(parts)).strip())
    output = output.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
    output = without_hook_context(output)
    has_failed = bool(error) or call.status == "error"
    if action != "shell" or not (start := SHELL_OUTPUT.search(output)):
        return output, has_failed
    lines, footer = output[start.end() :].split("\n"), {}
    while lines and (fact := SHELL_FOOTER.fullmatch(lines[-1])) and fact[1] not in footer:
        footer[fact[1]] = fact[2]
        lines.pop()
    printed = "\n".join(lines).removeprefix("(empty)")
    exit_code = footer.get("Exit Code", "0")
    if exit_code in ("0", "(none)"):
        return printed, has_failed
    return shell_failure(exit_code, printed), True
