"""Reading Claude Code's transcripts."""

import os
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import field

from rowen.agents.authors import is_relayed
from rowen.agents.calls import Call, describe_call, forget_oldest, note_call, text_of
from rowen.agents.claude import text as words
from rowen.agents.claude.entries import Attachment, Block, Entry, Message, Subagents
from rowen.agents.claude.queue import Queue
from rowen.agents.folders import claude_folders
from rowen.agents.ids import digest
from rowen.agents.source import Memory, Source
from rowen.agents.turns import Turns
from rowen.clock import believable
from rowen.schemas.events import Detail, Event, Form, Kind, as_detail

AGENT = "claude"
DECODER = msgspec.json.Decoder(Entry)
USUAL_PATH = re.compile(
    r"[/\\]projects[/\\][^/\\]+[/\\](?:[0-9a-f-]{36}|(?:.+[/\\])?agent-[\w-]+)\.jsonl\Z"
)
WHOLE_RECORD = re.compile(rb"\}\s*\n")
OWN_FIELD = re.compile(
    rb'"(?:parentUuid|leafUuid|sessionId|isSidechain)"\s*:'
    rb'|"type"\s*:\s*"(?:user|assistant|summary|system|file-history-snapshot)"'
)
# Feedback and answers share an entry with tool results; this keeps their block numbers apart.
TYPED_BLOCKS_FROM = 1000
# A session that was opened and left has only these.
BOOKKEEPING = ("summary", "system", "file-history-snapshot", "permission-mode", "queue-operation")
START = "start"


folders = claude_folders


def claims(path: str) -> bool:
    return bool(USUAL_PATH.search(path))


def recognises(path: str, head: bytes) -> bool:
    """Any JSONL, unless it lies elsewhere and begins with whole records of another kind."""
    if not path.lower().endswith((".jsonl", ".jsonl.zst")):
        return False
    is_foreign = WHOLE_RECORD.search(head) and not OWN_FIELD.search(head)
    return not is_foreign or any(Path(path).is_relative_to(one.resolve()) for one in folders())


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
    efforts: dict[str, Detail] = field(default_factory=dict)
    """By subagent id: the work behind a report that is still to come."""
    is_scripted: bool = False
    turns: Turns = field(default_factory=Turns)
    last_turn_at: datetime | None = None
    is_linked: bool = False
    """Whether entries name their parents, so that one which has none starts afresh."""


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
        is_known = entry.message is not None or entry.type in BOOKKEEPING
        state.may_be_empty = state.may_be_empty or is_known
        if not entry.is_sidechain:
            state.is_linked = state.is_linked or bool(entry.parent_uuid)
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

    def prompt(self, text: str, form: Form | None, block: int = 0, **more: Any) -> Event:
        if self.state.is_scripted:
            return self.event("notice", text, block, form="script", **more)
        return self.event("prompt", text, block, form=form, **more)

    def assistant(self, message: Message) -> Iterator[Event]:
        self.state.was_stopped = False
        for prompt in self.state.queue.release():
            yield from self.aside(prompt)
        self.state.turns.is_answered = True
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
        directory = self.entry.cwd or self.state.directory
        note_call(event, block.input, directory, text_of(self.entry.git_branch))
        self.state.open_calls.append(Call.of(block.id or "", event))
        forget_oldest(self.state.open_calls)
        return event

    def user(self, message: Message) -> Iterator[Event]:
        entry, content = self.entry, message.content
        has_results = False
        for number, block in enumerate(content if isinstance(content, list) else ()):
            if block.type == "tool_result":
                has_results = True
                yield from self.result(block, number)
        if has_results:
            yield from self.approval(content if isinstance(content, list) else [])
            return
        text = text_of(content).strip()
        if entry.is_compact_summary:
            yield self.summary(text)
        elif reports := list(self.reports(text)):
            self.state.queue.delivered("")
            yield from reports
        elif entry.is_from_client:
            self.state.queue.was_dequeued &= bool(entry.is_meta)
        elif text.startswith(words.INTERRUPTED):
            if not self.state.was_stopped:
                yield self.event("interruption", text)
            self.state.was_stopped = False
        elif not self.subagent_id:
            yield from self.turn(text)

    def approval(self, blocks: list[Block]) -> Iterator[Event]:
        """Words typed while approving a call follow its result. A fork's task is written so too."""
        if len(blocks) < 2 or blocks[0].type != "tool_result" or blocks[0].is_error:
            return
        if self.subagent_id or self.entry.is_from_client or self.entry.is_scripted:
            return
        typed = words.typed_words(blocks[1].text or "")
        if typed and not typed.startswith((words.TOOL_LOADED, words.INTERRUPTED)):
            yield from self.aside(self.prompt(typed, "queued", TYPED_BLOCKS_FROM + 1))

    def turn(self, content: str) -> Iterator[Event]:
        state = self.state
        kind, text, form = words.authored(content)
        state.queue.delivered(text if kind == "prompt" else words.tagged("bash-input", content))
        if not text:
            return
        state.was_stopped = False
        if kind == "notice":
            yield self.event(kind, text, form=form)
            return
        state.is_scripted = self.entry.is_scripted
        prompt = self.prompt(text, form)
        # History that is written again has its old times, and takes nothing back.
        if state.is_scripted or (state.last_turn_at and state.moment < state.last_turn_at):
            yield prompt
            return
        state.last_turn_at = state.moment
        anchor = self.entry.parent_uuid or START
        yield from state.turns.take_back(self.count_replaced(anchor), prompt)
        yield from state.turns.add(prompt, anchor)

    def count_replaced(self, anchor: str) -> int:
        """A turn that has the same parent as an earlier one replaces it, and all that followed."""
        turns = self.state.turns
        if any(turn.entry_id == self.entry.uuid for turn in turns.standing):
            return 0
        count = turns.count_from(anchor)
        # Old versions also start afresh after `/clear`, which takes nothing back.
        return 0 if anchor == START and (count > 1 or not self.state.is_linked) else count

    def aside(self, prompt: Event) -> Iterator[Event]:
        """Words typed in the middle of a turn, which a rewind takes back with it."""
        self.state.turns.is_answered = True
        return self.state.turns.add(prompt)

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
                yield from self.aside(self.prompt(typed, "answer", number, **call.about()))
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
                yield from self.aside(self.prompt(feedback, "feedback", number, **call.about()))
        elif text.startswith(words.INTERRUPTED):
            self.state.was_stopped = True
            yield self.event("interruption", text, number, **call.about())
        elif evidence := call.evidence(text, has_failed=True):
            kind, text, form = evidence
            form = "collateral" if words.COLLATERAL.match(text) else form
            yield self.event(kind, text, number, form=form, **call.about())

    def dispatched(self, text: str, number: int, call: Call) -> Iterator[Event]:
        outcome = self.entry.outcome()
        if outcome.status == "async_launched":
            self.state.background_calls[outcome.agent_id or ""] = call
            forget_oldest(self.state.background_calls)
        else:
            work = Detail([], outcome.agent_id, outcome.total_tool_use_count, outcome.total_tokens)
            yield from self.report(words.without_injected(text), number, call, work)

    def reports(self, text: str) -> Iterator[Event]:
        """The report of a subagent that worked in the background, if this message is one."""
        state = self.state
        if text.startswith("<task-notification>"):
            subagent_id = words.tagged("task-id", text)
            calls, tokens = (words.tagged_count(tag, text) for tag in ("tool_uses", "total_tokens"))
            work = Detail([], subagent_id, calls, tokens)
            text = words.tagged("result", text) or words.tagged("summary", text)
        elif is_relayed(text) and words.HAND_BACK in text and (sender := words.SENDER.search(text)):
            subagent_id = sender[1]
            work = state.efforts.pop(subagent_id, Detail([], subagent_id))
        else:
            return
        if call := state.background_calls.pop(subagent_id, None):
            yield from self.report(text, 0, call, work)

    def report(self, text: str, number: int, call: Call, work: Detail) -> Iterator[Event]:
        state = self.state
        if work.subagent_id and words.HAND_BACK not in text and words.REPORT_SENT_APART.match(text):
            state.background_calls[work.subagent_id], state.efforts[work.subagent_id] = call, work
            forget_oldest(state.background_calls)
            forget_oldest(state.efforts)
            return
        about = {"detail": as_detail(work), **call.about()}
        yield self.event("tool_result", words.report_in(text), number, form="report", **about)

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
        typed = words.typed_words(text_of(entry.content)) if entry.content else None
        if sent := queue.apply(entry.operation, typed):
            is_absorbed = entry.reason == "absorbed_mid_turn"
            for prompt in queue.removed(self.prompt(sent, "queued"), is_absorbed):
                yield from self.aside(prompt)

    def attachment(self, attachment: Attachment) -> Iterator[Event]:
        self.state.queue.has_attachments = True
        if attachment.type != "queued_command":
            return
        text = text_of(attachment.prompt).strip()
        yield from self.reports(text)
        if attachment.is_typed and not self.subagent_id and (typed := words.typed_words(text)):
            for prompt in self.state.queue.attached(self.prompt(typed, "queued")):
                yield from self.aside(prompt)
