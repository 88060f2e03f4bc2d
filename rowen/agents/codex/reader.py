"""Reading Codex CLI's rollouts."""

import os
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import field

from rowen.agents.authors import own_words
from rowen.agents.calls import Call, forget_oldest, nested, note_call, text_of
from rowen.agents.codex import tools
from rowen.agents.codex.records import Item, Payload, Record
from rowen.agents.folders import codex_folders
from rowen.agents.ids import digest, is_unique
from rowen.agents.source import Memory, Source
from rowen.agents.turns import Turns
from rowen.clock import believable
from rowen.privacy.secrets import redact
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
SCRIPT_SOURCES = ("exec", "mcp")
IMPORTED_TURN = "external-import-turn-"
# Editors and the app put open files and attachments before this, and the person's words after it.
REQUEST_HEADING = re.compile(r"^#{1,3} My request(?: for \w+)?:", re.MULTILINE)
MACHINE_TEXT = re.compile(
    r"<(?:environment_context|user_instructions|turn_aborted|hook_prompt|user_shell_command"
    r"|user_action)\b|# (?:AGENTS\.md instructions|Context from my IDE|Files \w+ by the user)"
)
HANDOVER = re.compile(r"PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below")


folders = codex_folders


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
    cwd: str = ""
    """The working directory of this turn."""
    branch: str = ""
    """As it was when the session began. Nothing records a later one."""
    is_subagent: bool = False
    is_housekeeping: bool = False
    is_scripted: bool = False
    is_imported: bool = False
    """Whether this turn was copied from another agent's session."""
    is_replaying: bool = False
    """A subagent's file starts with a copy of its parent's history."""
    own_ordinals_from: int | None = None
    has_items: bool = False
    """Whether the commands that a script runs may get records of their own."""
    script_has_items: bool = False
    scripts: dict[str, Event] = field(default_factory=dict)
    """By call id: calls that are held until it is known whether such records stand for them."""
    place: str = ""
    """Stands for the conversation so far. Records have no ids, and a fork's copies have new
    times, so ids are made from this, which is the same in every copy."""
    calls_here: int = 0
    last_words: tuple[str, str] = ("", "")
    """A digest of the latest message, and the type of the record that held it."""
    turns: Turns = field(default_factory=Turns)
    has_turns: bool = False
    open_calls: dict[str, Call] = field(default_factory=dict)
    """By call id, or by the handle of work that is still running."""
    sent: list[str] = field(default_factory=list)
    """The entry ids of the latest prompts as a rollback counts them: with each sending of a
    retried one, and an empty id for one that has no words."""


class Parser:
    def __init__(self, source: Source) -> None:
        self.state = source.state(State)
        self.state.session_id = self.state.session_id or source.path.name.partition(".")[0][-36:]
        # An earlier release's state has only the turns.
        self.state.sent = self.state.sent or [turn.entry_id for turn in self.state.turns.standing]
        self.offset = 0

    def parse(self, record: Record, offset: int) -> Iterator[Event]:
        state, payload = self.state, record.payload
        self.offset = offset
        state.moment = believable(record.timestamp) or state.moment
        state.directory = state.directory or text_of(payload.cwd)
        if record.type in ("session_meta", "turn_context"):
            state.cwd = text_of(payload.cwd) or state.cwd
        if record.type == "session_meta":
            self.identify(payload)
        elif payload.type == "task_started" and payload.turn_id:
            self.start_turn(payload.turn_id)
        self.follow_replay(record)
        if payload.type in CALLS or payload.role == "assistant":
            state.may_be_empty = state.is_housekeeping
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
        if not state.has_turns:
            state.place = meta.forked_from_id or meta.id or ""
        if state.thread_id:
            if meta.id != state.thread_id and state.own_ordinals_from is not None:
                state.is_replaying = True
            return
        state.may_be_empty = True
        state.is_scripted = meta.source in SCRIPT_SOURCES or meta.thread_source == "automation"
        state.session_id = state.thread_id = meta.id or state.session_id
        state.remote = remote_name(text_of(nested(meta.git, "repository_url")))
        state.branch = text_of(nested(meta.git, "branch"))
        state.has_items = meta.history_mode == "paginated"
        role = nested(meta.source, "subagent")
        parent = meta.parent_thread_id or nested(role, "thread_spawn", "parent_thread_id")
        if role or parent:
            root = meta.session_id if meta.session_id != meta.id else None
            state.session_id = text_of(root or parent) or state.thread_id
            state.is_subagent = True
            state.is_housekeeping = (nested(role, "other") or role) in HOUSEKEEPING_AGENTS
            state.own_ordinals_from = meta.subagent_history_start_ordinal
            state.is_replaying = bool(meta.forked_from_id and state.own_ordinals_from)

    def start_turn(self, turn_id: str) -> None:
        state = self.state
        state.is_imported = turn_id.startswith(IMPORTED_TURN)
        if is_unique(turn_id) and not state.is_imported:
            state.place, state.calls_here = turn_id, 0

    def follow_replay(self, record: Record) -> None:
        """A migration sets the first own ordinal past the end, so it can only end a replay."""
        state, turn_id = self.state, record.payload.turn_id or ""
        if state.is_subagent and all(map(TIME_ORDERED_ID.match, (turn_id, state.thread_id))):
            state.is_replaying = turn_id[:13] < state.thread_id[:13]
        elif turn_id:
            state.is_replaying = False  # A migration made this id up, so the turn may be its own.
        if state.own_ordinals_from is not None and (record.ordinal or 0) >= state.own_ordinals_from:
            state.is_replaying = False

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
        elif payload.type == "thread_rolled_back":
            yield from self.roll_back(payload.num_turns or 0)
        elif item and item.type == "UserMessage":
            yield from self.message("prompt", text_of(item.content), "item")
        elif item and item.type == "CommandExecution" and item.source != "user_shell":
            yield from self.scripted_command(item)

    def roll_back(self, count: int) -> Iterator[Event]:
        sent, turns = self.state.sent, self.state.turns
        kept = max(len(sent) - count, 0)
        standing = sum(turn.entry_id in sent[kept:] for turn in turns.standing)
        del sent[kept:]
        return turns.take_back(standing, self.event("notice", ""))

    def response_item(self, payload: Payload) -> Iterator[Event]:
        """What went to and from the model."""
        if payload.type in CALLS:
            yield from self.call(payload)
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
        if is_echo or (not text and kind == "reply"):
            return
        state.last_words = (said, record_type)
        event = self.event(kind, text)
        if kind == "prompt" and not state.is_subagent:
            state.sent.append(event.entry_id if text else "")
            forget_oldest(state.sent)
        if not text:
            return
        state.was_stopped = False
        if kind == "reply":
            state.turns.is_answered = True
            yield event
            return
        state.place, state.calls_here, state.has_turns = event.entry_id, 0, True
        if state.is_subagent:
            return
        if state.is_scripted or HANDOVER.match(text):
            event.kind, event.form = "notice", "script" if state.is_scripted else "handover"
        elif state.is_imported:
            event.form = "imported"
        yield from [event] if state.is_scripted else state.turns.add(event)

    def compaction(self, payload: Payload) -> Event:
        state, kept = self.state, payload.replacement_history or []
        preserved = state.turns.saying(typed_words(text_of(message.content)) for message in kept)
        event = self.event("compaction", text_of(payload.message).strip())
        event.compact_event_id = f"{state.session_id}:{self.offset}"
        event.detail = as_detail(Detail(preserved))
        state.place = event.entry_id
        return event

    def call(self, payload: Payload) -> Iterator[Event]:
        state = self.state
        tool = text_of(payload.name) or (payload.type or "").removesuffix("_call")
        arguments = payload.input or payload.action or tools.decode_json(payload.arguments)
        action, text = tools.describe(tool, arguments)
        if tool == tools.SCRIPT_TOOL:
            state.script_has_items = False
        own_id = payload.call_id or ""
        event = self.call_event(own_id, tool, action, text)
        if tool == tools.SCRIPT_TOOL and action == "edit":
            event.calls = tools.scripted_edits(text_of(arguments))
        else:
            note_call(event, arguments, state.cwd, state.branch)
        if own_id:
            awaited = state.open_calls.pop(tools.awaited_handle(tool, arguments) or "", None)
            self.remember(own_id, awaited or Call.of(own_id, event))
        if own_id and tool == tools.SCRIPT_TOOL and action == "shell" and state.has_items:
            event.text = redact(text)
            state.scripts[own_id] = event
            forget_oldest(state.scripts)
        else:
            yield event

    def call_event(self, own_id: str, tool: str, action: Action | None, text: str) -> Event:
        state = self.state
        state.calls_here, state.was_stopped = state.calls_here + 1, False
        state.turns.is_answered = True
        entry_id = own_id if is_unique(own_id) else digest(state.place, state.calls_here, text)
        place = {"directory": state.cwd or None, "branch": state.branch or None}
        return self.event("tool_call", text, entry_id, tool=tool, action=action, **place)

    def remember(self, key: str, call: Call) -> None:
        self.state.open_calls[key] = call
        forget_oldest(self.state.open_calls)

    def scripted_command(self, item: Item) -> Iterator[Event]:
        own_id = item.id or ""
        if any(call.own_id == own_id for call in self.state.open_calls.values()):
            return  # The model called it directly, and its output is on the way.
        self.state.script_has_items = True
        event = self.call_event(own_id, "exec_command", "shell", tools.bare_command(item.command))
        yield event
        output = tools.shell_output(item.exit_code, text_of(item.aggregated_output))
        yield from self.outcome(Call.of(own_id, event), output)

    def outcome(self, call: Call, output: tools.Output) -> Iterator[Event]:
        if output.handle:
            self.remember(output.handle, call)
            return
        has_own_records = call.tool == tools.SCRIPT_TOOL and self.state.script_has_items
        script = self.state.scripts.pop(call.own_id, None)
        if script and has_own_records:
            script.action = call.action = None
        results = list(self.results(call, output, has_own_records))
        if script and (results or not has_own_records):
            script.byte_offset = self.offset
            yield script
        yield from results

    def results(self, call: Call, output: tools.Output, has_own_records: bool) -> Iterator[Event]:
        entry_id = call.event_id.removesuffix(":0")
        if output.has_failed and (rejected := tools.REJECTED.search(output.text)):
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
    if message.lstrip().startswith("<") and not own_words(message):
        return ""  # A heading inside a wrapper, such as a command's output, starts no request.
    text = REQUEST_HEADING.split(message)[-1].strip()
    return "" if MACHINE_TEXT.match(text) else own_words(text)
