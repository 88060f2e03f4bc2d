"""Reading Codex CLI's rollouts."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import field

from rowen.agents.calls import Call, forget_oldest, nested, text_of
from rowen.agents.codex import tools
from rowen.agents.codex.records import Item, Payload, Record
from rowen.agents.ids import digest, is_unique
from rowen.agents.source import Memory, Source
from rowen.clock import believable
from rowen.projects.remotes import remote_name
from rowen.schemas.events import Action, Detail, Event, Kind, as_detail

AGENT = "codex"
DECODER = msgspec.json.Decoder(Record)
USUAL_NAME = re.compile(r"rollout-\d{4}-.*\.jsonl(?:\.zst)?\Z")
ENVELOPE = re.compile(rb'"type": *"(?:session_meta|response_item|event_msg|turn_context)"')
TIME_ORDERED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
# Subagents that Codex runs for itself: the summariser, the memory writer, the approval reviewer.
HOUSEKEEPING_AGENTS = ("compact", "memory_consolidation", "guardian")
CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
# Editors put the open files before this heading, and the person's words after it.
REQUEST_HEADING = "## My request for Codex:"
MACHINE_TEXT = re.compile(
    r"<(?:environment_context|user_instructions|subagent_notification|turn_aborted|hook_prompt"
    r"|user_shell_command|user_action|heartbeat)\b|# AGENTS\.md instructions"
)


def folders() -> list[Path]:
    root = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()
    return [root / "sessions", root / "archived_sessions"]


def claims(path: str) -> bool:
    return bool(USUAL_NAME.match(os.path.basename(path)))


def recognises(path: str, head: bytes) -> bool:
    return b'"payload"' in head and bool(ENVELOPE.search(head))


def is_subagent(path: str) -> bool:
    """The name does not say. Names start with the time, so a parent sorts first anyway."""
    return False


def read(source: Source) -> Iterator[Event]:
    return source.events(DECODER, Parser(source).parse)


class State(Memory):
    thread_id: str = ""
    is_subagent: bool = False
    is_housekeeping: bool = False
    is_replaying: bool = False
    """A subagent's file starts with a copy of its parent's history."""
    own_ordinals_from: int | None = None
    has_items: bool = False
    """Whether each command that a script runs gets a record of its own."""
    place: str = ""
    """Stands for the conversation so far. Records have no ids, and a fork's copies have new
    times, so ids are made from this, which is the same in every copy."""
    calls_here: int = 0
    last_words: tuple[str, str] = ("", "")
    """A digest of the latest message, and the type of the record that held it."""
    prompts: dict[str, str] = field(default_factory=dict)
    """The digest of each recent prompt's text, by its entry id."""
    open_calls: dict[str, Call] = field(default_factory=dict)
    """By call id, or by the handle of work that is still running."""


class Parser:
    def __init__(self, source: Source) -> None:
        self.state = source.state(State)
        self.state.session_id = self.state.session_id or source.path.name.partition(".")[0][-36:]
        self.offset = 0

    def parse(self, record: Record, offset: int) -> Iterator[Event]:
        state, payload = self.state, record.payload
        self.offset = offset
        state.moment = believable(record.timestamp) or state.moment
        state.directory = state.directory or text_of(payload.cwd)
        if record.type == "session_meta":
            self.identify(payload)
        elif payload.type == "task_started" and payload.turn_id:
            self.start_turn(payload.turn_id)
        if state.own_ordinals_from is not None and record.ordinal is not None:
            state.is_replaying = record.ordinal < state.own_ordinals_from
        if state.is_replaying or state.is_housekeeping:
            return
        if record.type == "compacted":
            yield self.compaction(payload)
        elif record.type == "event_msg":
            yield from self.event_message(payload)
        elif record.type == "response_item":
            yield from self.response_item(payload)

    def identify(self, meta: Payload) -> None:
        """The first `session_meta` is the file's own. Others are its ancestors', or repeats."""
        state = self.state
        if not state.prompts:
            state.place = meta.forked_from_id or meta.id or ""
        if state.thread_id:
            return
        state.session_id = state.thread_id = meta.id or state.session_id
        state.remote = remote_name(text_of(nested(meta.git, "repository_url")))
        state.has_items = meta.history_mode == "paginated"
        role = nested(meta.source, "subagent")
        parent = meta.parent_thread_id or nested(role, "thread_spawn", "parent_thread_id")
        if role or parent:
            root = meta.session_id if meta.session_id != meta.id else None
            state.session_id = text_of(root or parent) or state.thread_id
            state.is_subagent = True
            state.is_housekeeping = (nested(role, "other") or role) in HOUSEKEEPING_AGENTS
            state.own_ordinals_from = meta.subagent_history_start_ordinal

    def start_turn(self, turn_id: str) -> None:
        state = self.state
        if is_unique(turn_id):
            state.place, state.calls_here = turn_id, 0
        if state.is_subagent and all(map(TIME_ORDERED_ID.match, (turn_id, state.thread_id))):
            state.is_replaying = turn_id[:13] < state.thread_id[:13]

    def event(self, kind: Kind, text: str, entry_id: str = "", **more: Any) -> Event:
        state = self.state
        entry_id = entry_id or digest(state.place or state.session_id, kind, text)
        # A call's result shares the call's entry id.
        block = 1 if more.get("call_id") == f"{entry_id}:0" else 0
        subagent_id = state.thread_id if state.is_subagent else None
        return Event(
            entry_id, block, state.session_id, kind, state.moment, text, self.offset,
            subagent_id, **more,
        )  # fmt: skip

    def event_message(self, payload: Payload) -> Iterator[Event]:
        """What the person saw. Only these records keep their words apart from added context."""
        item = payload.item if payload.type == "item_completed" else None
        if payload.type == "user_message":
            yield from self.message("prompt", text_of(payload.message), "event")
        elif payload.type == "agent_message":
            yield from self.message("reply", text_of(payload.message), "event")
        elif payload.type == "turn_aborted" and payload.reason in (None, "interrupted"):
            if not self.state.was_stopped:
                yield self.event("interruption", "The user interrupted the turn.")
        elif item and item.type == "UserMessage":
            yield from self.message("prompt", text_of(item.content), "item")
        elif item and item.type == "CommandExecution" and item.source != "user_shell":
            yield from self.scripted_command(item)

    def response_item(self, payload: Payload) -> Iterator[Event]:
        """What went to and from the model."""
        if payload.type in CALLS:
            yield self.call(payload)
        elif payload.type in ("function_call_output", "custom_tool_call_output"):
            call = self.state.open_calls.pop(payload.call_id or "", Call())
            yield from self.outcome(call, tools.unwrap_output(payload.output))
        elif payload.type == "reasoning":
            if thought := text_of(payload.summary).strip():
                yield self.event("thinking", thought)
        elif payload.role == "assistant":
            yield from self.message("reply", text_of(payload.content), "model")
        else:
            yield from self.report(payload)

    def message(self, kind: Kind, text: str, record_type: str) -> Iterator[Event]:
        state = self.state
        text = typed_words(text) if kind == "prompt" else text.strip()
        said = digest(kind, text)
        is_echo = state.last_words[0] == said and state.last_words[1] != record_type
        if not text or is_echo:
            return
        state.last_words, state.was_stopped = (said, record_type), False
        event = self.event(kind, text)
        if kind == "prompt":
            state.place, state.calls_here = event.entry_id, 0
            state.prompts[event.entry_id] = said[:8]
            forget_oldest(state.prompts)
        if kind == "reply" or not state.is_subagent:
            yield event

    def compaction(self, payload: Payload) -> Event:
        state = self.state
        kept = {
            digest("prompt", typed_words(text_of(message.content)))[:8]
            for message in payload.replacement_history or []
        }
        preserved = [entry_id for entry_id, said in state.prompts.items() if said in kept]
        event = self.event("compaction", text_of(payload.message).strip())
        event.compact_event_id = f"{state.session_id}:{self.offset}"
        event.detail = as_detail(Detail(preserved))
        state.place = event.entry_id
        return event

    def call(self, payload: Payload) -> Event:
        state = self.state
        tool = text_of(payload.name) or (payload.type or "").removesuffix("_call")
        arguments = payload.input or payload.action or tools.decode_json(payload.arguments)
        action, text = tools.describe(tool, arguments)
        if tool == tools.SCRIPT_TOOL and action == "shell" and state.has_items:
            action = None
        own_id = payload.call_id or ""
        event = self.call_event(own_id, tool, action, text)
        if own_id:
            awaited = state.open_calls.pop(tools.awaited_handle(tool, arguments) or "", None)
            self.remember(own_id, awaited or Call.of(own_id, event))
        return event

    def call_event(self, own_id: str, tool: str, action: Action | None, text: str) -> Event:
        state = self.state
        state.calls_here, state.was_stopped = state.calls_here + 1, False
        entry_id = own_id if is_unique(own_id) else digest(state.place, state.calls_here, text)
        return self.event("tool_call", text, entry_id, tool=tool, action=action)

    def remember(self, key: str, call: Call) -> None:
        self.state.open_calls[key] = call
        forget_oldest(self.state.open_calls)

    def scripted_command(self, item: Item) -> Iterator[Event]:
        own_id = item.id or ""
        if any(call.own_id == own_id for call in self.state.open_calls.values()):
            return  # The model called it directly, and its output is on the way.
        event = self.call_event(own_id, "exec_command", "shell", tools.bare_command(item.command))
        yield event
        output = tools.shell_output(item.exit_code, text_of(item.aggregated_output))
        yield from self.outcome(Call.of(own_id, event), output)

    def outcome(self, call: Call, output: tools.Output) -> Iterator[Event]:
        entry_id = call.event_id.removesuffix(":0")
        has_own_records = call.tool == tools.SCRIPT_TOOL and self.state.has_items
        if output.handle:
            self.remember(output.handle, call)
        elif output.has_failed and (rejected := tools.REJECTED.search(output.text)):
            self.state.was_stopped = True
            yield self.event("rejection", rejected[0], entry_id, **call.about())
        elif evidence := call.evidence(output.text, output.has_failed):
            kind, text, form = evidence
            if not (has_own_records and (form == "diagnostic" or text.startswith("Exit code"))):
                yield self.event(kind, text, entry_id, form=form, **call.about())

    def report(self, payload: Payload) -> Iterator[Event]:
        """A subagent's final answer, which reaches its parent as a message."""
        text = text_of(payload.content).strip()
        if text.startswith("<subagent_notification>"):
            notice = tools.decode_json(text.partition(">")[2].rpartition("</")[0])
            agent = text_of(nested(notice, "agent_id") or nested(notice, "agent_path"))
            answer = text_of(nested(notice, "status", "completed"))
        elif payload.type == "agent_message" and text.startswith("Message Type: FINAL_ANSWER"):
            agent, answer = text_of(payload.author), text.partition("Payload:")[2].strip()
        else:
            return
        if answer:
            call = self.state.open_calls.get(f"agent {agent}", Call(action="delegate"))
            detail = as_detail(Detail(subagent_id=agent))
            yield self.event("tool_result", answer, form="report", detail=detail, **call.about())


def typed_words(message: str) -> str:
    text = message.rpartition(REQUEST_HEADING)[2].strip()
    return "" if MACHINE_TEXT.match(text) else text
