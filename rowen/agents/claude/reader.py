"""Reading Claude Code's transcripts."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import field

from rowen.agents.calls import Call, describe_call, forget_oldest, text_of
from rowen.agents.claude import text as words
from rowen.agents.claude.entries import Attachment, Block, Entry, Message, Subagents, is_human
from rowen.agents.claude.queue import Queue
from rowen.agents.ids import digest
from rowen.agents.source import Memory, Source
from rowen.clock import believable
from rowen.schemas.events import Detail, Event, Kind, as_detail

AGENT = "claude"
DECODER = msgspec.json.Decoder(Entry)
USUAL_PATH = re.compile(
    r"[/\\]projects[/\\][^/\\]+[/\\](?:[0-9a-f-]{36}|(?:.+[/\\])?agent-[\w-]+)\.jsonl\Z"
)
# Feedback and answers share an entry with tool results; this keeps their block numbers apart.
TYPED_BLOCKS_FROM = 1000


def folders() -> list[Path]:
    if configured := os.environ.get("CLAUDE_CONFIG_DIR"):
        # Commas separate folders, unless they are part of the name of one that exists.
        is_one = os.path.isdir(os.path.expanduser(configured.strip()))
        names = [configured] if is_one else configured.split(",")
        roots = [Path(name.strip()).expanduser() for name in names if name.strip()]
    else:
        roots = [Path.home() / ".claude", Path.home() / ".config" / "claude"]
    return [root / "projects" for root in roots]


def claims(path: str) -> bool:
    return bool(USUAL_PATH.search(path))


def recognises(path: str, head: bytes) -> bool:
    return path.lower().endswith((".jsonl", ".jsonl.zst"))


def is_subagent(path: str) -> bool:
    return os.path.basename(path).startswith("agent-")


def read(source: Source) -> Iterator[Event]:
    return source.events(DECODER, Parser(source).parse)


class State(Memory):
    has_messages: bool = False
    open_calls: list[Call] = field(default_factory=list)
    background_calls: dict[str, Call] = field(default_factory=dict)
    """By subagent id: dispatches whose report will come as a notification."""
    boundary: Event | None = None
    """A compaction that is waiting for its summary."""
    subagents: Subagents = field(default_factory=Subagents)
    queue: Queue = field(default_factory=Queue)


class Parser:
    """Turns entries into events. Only earlier entries matter, so appends cannot change any."""

    def __init__(self, source: Source) -> None:
        self.state = source.state(State)
        self.state.session_id = self.state.session_id or source.path.stem
        self.entry = Entry()
        self.offset = 0
        self.subagent_id: str | None = None

    def parse(self, entry: Entry, offset: int) -> Iterator[Event]:
        self.state.directory = self.state.directory or entry.cwd or ""
        if entry.type == "progress" or not self.enter(entry, offset):
            return
        if entry.type in ("user", "assistant") and entry.message:
            message = Message(entry.message) if isinstance(entry.message, str) else entry.message
            if self.state.boundary and not (entry.is_compact_summary or entry.is_meta):
                yield self.state.boundary
                self.state.boundary = None
            if entry.type == "user":
                yield from self.user(message)
            elif message.model != "<synthetic>" and not entry.is_api_error_message:
                yield from self.assistant(message)
        elif entry.subtype == "compact_boundary":
            yield from self.boundary()
        elif entry.type == "queue-operation":
            yield from self.queue_row()
        elif entry.attachment:
            yield from self.attachment(entry.attachment)

    def enter(self, entry: Entry, offset: int) -> bool:
        """Make an entry the current one, and say whether it can be evidence."""
        state = self.state
        self.entry, self.offset, self.subagent_id = entry, offset, None
        state.session_id = entry.session_id or state.session_id
        state.moment = believable(entry.timestamp) or state.moment
        opens_file = not state.has_messages
        state.has_messages = state.has_messages or entry.message is not None
        if not entry.is_sidechain:
            return True
        self.subagent_id = state.subagents.identify(entry)
        return not state.subagents.is_housekeeping(self.subagent_id, entry, opens_file)

    def event(self, kind: Kind, text: str, block: int = 0, **more: Any) -> Event:
        state = self.state
        entry_id = self.entry.uuid or digest(state.moment, self.entry.type, text)
        return Event(
            entry_id, block, state.session_id, kind, state.moment, text, self.offset,
            self.subagent_id, **more,
        )  # fmt: skip

    def assistant(self, message: Message) -> Iterator[Event]:
        self.state.was_stopped = False
        yield from self.state.queue.release()
        content = message.content or []
        blocks = [Block(text=content)] if isinstance(content, str) else content
        for number, block in enumerate(blocks):
            if block.type == "tool_use":
                yield self.call(block, number)
            elif text := (block.text or "").strip():
                yield self.event("reply", text, number)
            elif text := (block.thinking or "").strip():
                yield self.event("thinking", text, number)

    def call(self, block: Block, number: int) -> Event:
        tool = block.name or ""
        action = words.ACTIONS.get(tool)
        text = describe_call(action, block.input)
        event = self.event("tool_call", text, number, tool=tool, action=action)
        self.state.open_calls.append(Call.of(block.id or "", event))
        forget_oldest(self.state.open_calls)
        return event

    def user(self, message: Message) -> Iterator[Event]:
        entry, content = self.entry, message.content
        if isinstance(content, list) and any(block.type == "tool_result" for block in content):
            for number, block in enumerate(content):
                if block.type == "tool_result":
                    yield from self.result(block, number)
            return
        text = text_of(content).strip()
        if entry.is_compact_summary:
            yield self.summary(text)
        elif text.startswith("<task-notification>"):
            yield from self.notification(text)
        elif entry.is_meta or not is_human(entry.origin):
            return
        elif text.startswith(words.INTERRUPTED):
            if not self.state.was_stopped:
                yield self.event("interruption", text)
            self.state.was_stopped = False
        elif not self.subagent_id:
            typed, form = words.typed_words(text)
            if typed:
                self.state.was_stopped = False
                self.state.queue.drop_held(typed)
                yield self.event("prompt", typed, form=form)

    def result(self, block: Block, number: int) -> Iterator[Event]:
        call = self.answered_call(block)
        text = text_of(block.content)
        if block.is_error:
            yield from self.failure(words.without_injected(text), number, call)
        elif call.action == "delegate":
            yield from self.dispatched(text, number, call)
        elif call.action == "ask":
            if typed := self.entry.outcome().typed_answers():
                number += TYPED_BLOCKS_FROM
                yield self.event("prompt", typed, number, form="answer", **call.about())
        elif evidence := call.evidence(text, has_failed=False):
            kind, text, form = evidence
            yield self.event(kind, text, number, form=form, **call.about())

    def answered_call(self, block: Block) -> Call:
        calls, call_entry = self.state.open_calls, self.entry.call_entry
        same_id = [call for call in calls if call.own_id == block.tool_use_id]
        if not same_id:
            # A result is sometimes written before its call.
            return Call(event_id=f"{call_entry}:0" if call_entry else "")
        # Ids are not always unique: gateways reuse them, and redaction tools overwrite them.
        named = (call for call in same_id if call_entry and call.event_id.startswith(call_entry))
        call = next(named, same_id[0])
        calls.remove(call)
        return call

    def failure(self, text: str, number: int, call: Call) -> Iterator[Event]:
        if text.startswith(words.REJECTED):
            self.state.was_stopped = True
            yield self.event("rejection", text.partition(". ")[0], number, **call.about())
            if feedback := words.rejection_feedback(text):
                number += TYPED_BLOCKS_FROM
                yield self.event("prompt", feedback, number, form="feedback", **call.about())
        elif text.startswith(words.INTERRUPTED):
            self.state.was_stopped = True
            yield self.event("interruption", text, number, **call.about())
        elif not call.runs_rowen:
            form = "collateral" if words.COLLATERAL.match(text) else None
            yield self.event("tool_error", text, number, form=form, **call.about())

    def dispatched(self, text: str, number: int, call: Call) -> Iterator[Event]:
        outcome = self.entry.outcome()
        if outcome.status == "async_launched":
            self.state.background_calls[outcome.agent_id or ""] = call
            forget_oldest(self.state.background_calls)
        else:
            work = Detail([], outcome.agent_id, outcome.total_tool_use_count, outcome.total_tokens)
            yield self.report(words.without_injected(text), number, call, work)

    def notification(self, text: str) -> Iterator[Event]:
        subagent_id = words.tagged("task-id", text)
        if call := self.state.background_calls.pop(subagent_id, None):
            calls, tokens = (words.tagged_count(tag, text) for tag in ("tool_uses", "total_tokens"))
            result = words.tagged("result", text) or words.tagged("summary", text)
            yield self.report(result, 0, call, Detail([], subagent_id, calls, tokens))

    def report(self, text: str, number: int, call: Call, work: Detail) -> Event:
        return self.event(
            "tool_result", text, number, form="report", detail=as_detail(work), **call.about()
        )

    def boundary(self) -> Iterator[Event]:
        if self.state.boundary:
            yield self.state.boundary
        metadata = self.entry.compact_metadata
        preserved = metadata.preserved_messages if metadata else None
        self.state.boundary = self.compaction(
            "", as_detail(Detail(preserved.uuids)) if preserved else None
        )

    def summary(self, text: str) -> Event:
        event = self.compaction(text, None)
        if boundary := self.state.boundary:
            event.compact_event_id, event.detail = boundary.compact_event_id, boundary.detail
            self.state.boundary = None
        return event

    def compaction(self, summary: str, detail: str | None) -> Event:
        compact_event_id = f"{self.state.session_id}:{self.offset}"
        return self.event("compaction", summary, compact_event_id=compact_event_id, detail=detail)

    def queue_row(self) -> Iterator[Event]:
        entry, queue = self.entry, self.state.queue
        typed = words.typed_words(text_of(entry.content))[0] if entry.content else None
        if sent := queue.apply(entry.operation, typed):
            prompt = self.event("prompt", sent, form="queued")
            yield from queue.removed(prompt, is_absorbed=entry.reason == "absorbed_mid_turn")

    def attachment(self, attachment: Attachment) -> Iterator[Event]:
        self.state.queue.has_attachments = True
        if attachment.type != "queued_command":
            return
        text = text_of(attachment.prompt).strip()
        if text.startswith("<task-notification>"):
            yield from self.notification(text)
        elif attachment.is_typed and not self.subagent_id and (typed := words.typed_words(text)[0]):
            yield from self.state.queue.attached(self.event("prompt", typed, form="queued"))
