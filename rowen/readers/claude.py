"""Reading Claude Code's transcripts."""

import hashlib
import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from rowen.clock import as_utc
from rowen.readers import claude_text as words
from rowen.readers.claude_entries import Block, Entry, Message, Origin, Outcome, text_of
from rowen.readers.signs import notable_part, runs_rowen
from rowen.readers.source import Source
from rowen.schemas.events import Detail, Event, Kind, as_detail
from rowen.secrets import redact

AGENT = "claude"
DECODER = msgspec.json.Decoder(Entry)
# Subagents that Claude Code runs for itself: the compaction's summariser and input suggestions.
HOUSEKEEPING_AGENTS = ("acompact", "aprompt_suggestion")
# Feedback and answers share an entry with tool results; this keeps their block numbers apart.
TYPED_BLOCKS_FROM = 1000
MOST_REMEMBERED = 64


def folders() -> list[Path]:
    if configured := os.environ.get("CLAUDE_CONFIG_DIR"):
        roots = [Path(root.strip()).expanduser() for root in configured.split(",")]
    else:
        roots = [Path.home() / ".claude", Path.home() / ".config" / "claude"]
    return [root / "projects" for root in roots]


def claims(path: str) -> bool:
    name = os.path.basename(path).lower()
    return name.endswith(".jsonl") and name not in ("journal.jsonl", "history.jsonl")


def is_subagent(path: str) -> bool:
    return os.path.basename(path).startswith("agent-")


def read(source: Source) -> Iterator[Event]:
    parser = Parser(source)
    for offset, entry in source.records(DECODER):
        if entry.cwd and not source.directory:
            source.directory = entry.cwd
        if entry.type != "progress":
            yield from parser.events_of(entry, offset)


class Call(Struct, array_like=True):
    tool_use_id: str
    event_id: str
    tool: str
    runs_rowen: bool


class State(Struct, omit_defaults=True):
    session_id: str = ""
    moment: datetime = datetime(1970, 1, 1)
    open_calls: list[Call] = []
    background_calls: dict[str, Call] = {}
    """By subagent id: dispatches whose report will come as a notification."""
    boundary: Event | None = None
    """A compaction that is waiting for its summary."""
    was_stopped: bool = False
    """A rejection and the interruption marker after it are one event."""
    inline_tips: dict[str, str] = {}
    """The latest entry of each subagent that shares the main file, and that subagent's id."""
    warm_ups: list[str] = []
    queue: list[str] = []
    """Redacted, like every text here, because the state is stored."""
    has_attachments: bool = False
    """Versions that write attachments record a mid-turn message in one, under its own id."""
    absorbed: list[Event] = []
    """Messages taken from the queue mid-turn, held back in case an attachment repeats them."""
    delivered: list[str] = []
    """Digests of mid-turn messages already given, so that their other record is not."""


class Parser:
    """Turns entries into events. Only earlier entries matter, so appends cannot change any."""

    def __init__(self, source: Source) -> None:
        self.state = source.state(State)
        self.state.session_id = self.state.session_id or source.path.stem
        self.entry = Entry()
        self.offset = 0
        self.subagent_id: str | None = None

    def events_of(self, entry: Entry, offset: int) -> Iterator[Event]:
        state = self.state
        self.entry, self.offset = entry, offset
        state.session_id = entry.session_id or state.session_id
        state.moment = as_utc(entry.timestamp) if entry.timestamp else state.moment
        self.subagent_id = self.subagent_of(entry) if entry.is_sidechain else None
        if self.subagent_id and self.is_housekeeping(self.subagent_id):
            return
        if entry.type in ("user", "assistant") and entry.message:
            message = Message(entry.message) if isinstance(entry.message, str) else entry.message
            if state.boundary and not entry.is_compact_summary:
                yield state.boundary
                state.boundary = None
            if entry.type == "user":
                yield from self.user(message)
            elif message.model != "<synthetic>" and not entry.is_api_error_message:
                yield from self.assistant(message)
        elif entry.subtype == "compact_boundary":
            yield from self.boundary()
        elif entry.type == "queue-operation":
            yield from self.queue_operation()
        elif entry.attachment:
            state.has_attachments = True
            if entry.attachment.type != "queued_command":
                return
            is_typed = entry.attachment.command_mode in (None, "prompt")
            text = text_of(entry.attachment.prompt)
            if is_typed and not entry.attachment.is_meta and not self.subagent_id:
                yield from self.queued_prompt(text)
            else:
                yield from self.notification(text)

    def event(self, kind: Kind, text: str, block: int = 0, **more: Any) -> Event:
        state = self.state
        entry_id = self.entry.uuid or digest(f"{state.moment} {self.entry.type} {text}")
        return Event(
            entry_id, block, state.session_id, kind, state.moment, text, self.offset,
            self.subagent_id, **more,
        )  # fmt: skip

    def subagent_of(self, entry: Entry) -> str:
        if entry.agent_id:
            return entry.agent_id
        tips = self.state.inline_tips
        subagent_id = tips.pop(entry.parent_uuid or "", None)
        if not subagent_id:
            latest = next(reversed(tips.values()), None) if entry.parent_uuid else None
            subagent_id = latest or f"inline-{digest(entry.uuid or '')[:8]}"
        tips[entry.uuid or ""] = subagent_id
        return subagent_id

    def is_housekeeping(self, subagent_id: str) -> bool:
        entry = self.entry
        if entry.parent_uuid is None and isinstance(entry.message, Message):
            content = entry.message.content
            # Some versions record only the reply to a warm-up.
            is_lone_reply = entry.type == "assistant" and bool(text_of(content))
            if is_lone_reply or text_of(content).strip() == "Warmup":
                self.state.warm_ups.append(subagent_id)
        return subagent_id.startswith(HOUSEKEEPING_AGENTS) or subagent_id in self.state.warm_ups

    def assistant(self, message: Message) -> Iterator[Event]:
        state = self.state
        state.was_stopped = False
        if state.absorbed:
            yield from state.absorbed
            state.absorbed = []
        content = message.content or []
        for number, block in enumerate(
            [Block(text=content)] if isinstance(content, str) else content
        ):
            if block.type == "tool_use":
                yield self.call(block, number)
            elif text := (block.text or "").strip():
                yield self.event("reply", text, number)
            elif text := (block.thinking or "").strip():
                yield self.event("thinking", text, number)

    def call(self, block: Block, number: int) -> Event:
        tool = block.name or ""
        action = words.ACTIONS.get(tool)
        text = words.describe_call(action, block.input)
        event = self.event("tool_call", text, number, tool=tool, action=action)
        calls = self.state.open_calls
        calls.append(
            Call(block.id or "", event.event_id, tool, action == "shell" and runs_rowen(text))
        )
        del calls[:-MOST_REMEMBERED]
        return event

    def user(self, message: Message) -> Iterator[Event]:
        entry, content = self.entry, message.content
        if isinstance(content, list) and any(block.type == "tool_result" for block in content):
            for number, block in enumerate(content):
                if block.type == "tool_result":
                    yield from self.result(block, number)
            return
        text = text_of(content).strip()
        origin = entry.origin.kind if isinstance(entry.origin, Origin) else entry.origin
        if entry.is_compact_summary:
            yield self.summary(text)
        elif text.startswith("<task-notification>"):
            yield from self.notification(text)
        elif entry.is_meta or origin not in (None, "human"):
            return
        elif text.startswith(words.INTERRUPTED):
            if not self.state.was_stopped:
                yield self.event("interruption", text)
            self.state.was_stopped = False
        elif not self.subagent_id:
            typed, form = words.typed_words(text)
            if typed:
                self.state.was_stopped = False
                self.drop_absorbed(typed)
                yield self.event("prompt", typed, form=form)

    def result(self, block: Block, number: int) -> Iterator[Event]:
        call = self.answered_call(block)
        action = words.ACTIONS.get(call.tool)
        about = {"tool": call.tool or None, "action": action, "call_id": call.event_id or None}
        text = text_of(block.content)
        if block.is_error:
            yield from self.failure(words.without_injected(text), number, call, about)
        elif action == "delegate":
            yield from self.report(text, number, call, about)
        elif action == "ask":
            outcome = self.outcome()
            offered = {option.label for asked in outcome.questions for option in asked.options}
            typed = [
                answer
                for answer in outcome.answers.values()
                if answer not in offered and not set(answer.split(", ")) <= offered
            ]
            if typed := [answer for answer in typed if answer.strip()]:
                number += TYPED_BLOCKS_FROM
                yield self.event("prompt", "\n".join(typed), number, form="answer", **about)
        elif not call.runs_rowen and (notable := notable_part(text, action)):
            yield self.event("tool_result", notable[1], number, form=notable[0], **about)

    def answered_call(self, block: Block) -> Call:
        calls, call_entry = self.state.open_calls, self.entry.call_entry
        same_id = [call for call in calls if call.tool_use_id == block.tool_use_id]
        if not same_id:
            # A result is sometimes written before its call.
            return Call("", f"{call_entry}:0" if call_entry else "", "", False)
        # Ids are not always unique: gateways reuse them, and redaction tools overwrite them.
        named = (call for call in same_id if call_entry and call.event_id.startswith(call_entry))
        call = next(named, same_id[0])
        calls.remove(call)
        return call

    def failure(self, text: str, number: int, call: Call, about: dict[str, Any]) -> Iterator[Event]:
        if text.startswith(words.REJECTED):
            self.state.was_stopped = True
            yield self.event("rejection", text.partition(". ")[0], number, **about)
            if feedback := words.rejection_feedback(text):
                number += TYPED_BLOCKS_FROM
                yield self.event("prompt", feedback, number, form="feedback", **about)
        elif text.startswith(words.INTERRUPTED):
            self.state.was_stopped = True
            yield self.event("interruption", text, number, **about)
        elif not call.runs_rowen:
            form = "collateral" if words.COLLATERAL.match(text) else None
            yield self.event("tool_error", text, number, form=form, **about)

    def report(self, text: str, number: int, call: Call, about: dict[str, Any]) -> Iterator[Event]:
        outcome = self.outcome()
        if outcome.status == "async_launched":
            self.state.background_calls[outcome.agent_id or ""] = call
            return
        detail = Detail([], outcome.agent_id, outcome.total_tool_use_count, outcome.total_tokens)
        text = words.without_injected(text)
        yield self.event(
            "tool_result", text, number, form="report", detail=as_detail(detail), **about
        )

    def notification(self, text: str) -> Iterator[Event]:
        subagent_id = words.tagged("task-id", text)
        if call := self.state.background_calls.pop(subagent_id, None):
            calls, tokens = (words.tagged(tag, text) for tag in ("tool_uses", "total_tokens"))
            detail = Detail(
                [], subagent_id, *(int(n) if n.isdecimal() else None for n in (calls, tokens))
            )
            yield self.event(
                "tool_result",
                words.tagged("result", text) or words.tagged("summary", text),
                tool=call.tool,
                action="delegate",
                form="report",
                call_id=call.event_id,
                detail=as_detail(detail),
            )

    def outcome(self) -> Outcome:
        try:
            return msgspec.json.decode(self.entry.tool_use_result, type=Outcome)
        except msgspec.DecodeError:
            return Outcome()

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

    def queue_operation(self) -> Iterator[Event]:
        """A message removed from the queue mid-turn may have no other record."""
        entry, state = self.entry, self.state
        text = words.typed_words(text_of(entry.content))[0]
        if entry.operation == "enqueue":
            state.queue = [*state.queue, redact(text)][-MOST_REMEMBERED:]
        elif entry.operation == "popAll":
            state.queue = []
        elif entry.operation == "dequeue":
            del state.queue[:1]
        elif entry.operation == "remove":
            text = redact(text) if entry.content else next(iter(state.queue), "")
            if text in state.queue:
                state.queue.remove(text)
            if not text or text.startswith("/") or self.was_delivered(text):
                return
            prompt = self.event("prompt", text, form="queued")
            if entry.reason == "absorbed_mid_turn":
                state.delivered.append(digest(text))
                yield prompt
            elif not state.has_attachments:
                state.absorbed.append(prompt)

    def queued_prompt(self, text: str) -> Iterator[Event]:
        text = redact(words.typed_words(text)[0])
        if text and not self.was_delivered(text):
            if not self.drop_absorbed(text) and text in self.state.queue:
                self.state.delivered.append(digest(text))
            yield self.event("prompt", text, form="queued")

    def was_delivered(self, text: str) -> bool:
        found = digest(text) in self.state.delivered
        if found:
            self.state.delivered.remove(digest(text))
        return found

    def drop_absorbed(self, text: str) -> bool:
        held = self.state.absorbed
        self.state.absorbed = [prompt for prompt in held if prompt.text != redact(text)]
        return len(self.state.absorbed) < len(held)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
