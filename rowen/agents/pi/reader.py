"""Reading pi's sessions. Each is a tree, in which a rewind adds a child to an earlier entry."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct, field

from rowen.agents.authors import own_words
from rowen.agents.calls import Call, describe_call, forget_oldest, note_call, shell_failure, text_of
from rowen.agents.folders import pi_folders
from rowen.agents.ids import digest
from rowen.agents.source import Memory, Source
from rowen.agents.turns import Turns
from rowen.clock import believable
from rowen.schemas.events import Action, Detail, Event, Form, Kind, as_detail

AGENT = "pi"
USUAL_PATH = re.compile(r"[/\\]--[^/\\]*--[/\\]\d{4}-\d\d-\d\dT[\w-]+_[^/\\]+\.jsonl\Z")
HEADER = re.compile(rb'"type":\s*"session"')
ACTIONS: dict[str, Action] = {
    "bash": "shell",
    "powershell": "shell",
    "read": "read",
    "edit": "edit",
    "write": "write",
    "grep": "search",
    "find": "search",
    "ls": "search",
}
EXIT = re.compile(r"Command exited with code (-?\d+)")
ABORTED = ("Command aborted", "Operation aborted")
# pi puts a skill's whole text in place of `/skill:name`, and a file's in place of `@name`.
SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]*">\n.*?\n</skill>', re.DOTALL)
FILES = re.compile(r'(?:<file name="[^"]*">.*?</file>\s*)+', re.DOTALL)
ROOT = "root"
TRAIL_ENTRIES = 256


class Block(Struct):
    type: str = ""
    text: str | None = None
    thinking: str | None = None
    id: str = ""
    name: str = ""
    arguments: Any = None


class Message(Struct, rename="camel"):
    role: str = ""
    content: str | list[Block] | None = None
    stop_reason: str | None = None
    tool_call_id: str = ""
    is_error: bool = False


class Entry(Struct, rename="camel"):
    type: str = ""
    id: str | None = None
    parent_id: str | None = None
    timestamp: datetime | None = None
    cwd: str = ""
    message: Message | None = None
    summary: str = ""
    first_kept_entry_id: str | None = None


class State(Memory):
    open_calls: list[Call] = field(default_factory=list)
    turns: Turns = field(default_factory=Turns)
    """Each one's anchor is its parent."""
    trail: list[str] = field(default_factory=list)
    """The ids of the latest entries on the current branch."""
    trail_at: datetime = datetime(1970, 1, 1)
    is_working: bool = False


DECODER = msgspec.json.Decoder(Entry)


folders = pi_folders


def claims(path: str) -> bool:
    return bool(USUAL_PATH.search(path))


def recognises(path: str, head: bytes) -> bool:
    first_line = head.lstrip(b"\xef\xbb\xbf \t\r\n").partition(b"\n")[0]
    return b'"cwd"' in first_line and bool(HEADER.search(first_line))


def is_subagent(path: str) -> bool:
    return False


def read(source: Source) -> Iterator[Event]:
    return source.events(DECODER, Parser(source).parse)


class Parser:
    def __init__(self, source: Source) -> None:
        self.state = source.state(State)
        self.state.session_id = self.state.session_id or source.path.stem.rpartition("_")[2]
        self.entry_id, self.offset = "", 0

    def parse(self, entry: Entry, offset: int) -> Iterator[Event]:
        state, message = self.state, entry.message or Message()
        state.moment = believable(entry.timestamp) or state.moment
        if entry.type == "session":
            state.session_id = entry.id or state.session_id
            state.directory, state.may_be_empty = state.directory or entry.cwd, True
            return
        text = text_of(message.content).strip()
        # pi's own ids are unique only in one file, and it adds them to an old file that it opens.
        self.entry_id = digest(state.moment, entry.type, message.role, message.tool_call_id, text)
        self.offset = offset
        parent = entry.id and (entry.parent_id or ROOT)
        if entry.id and parent:
            yield from self.follow(entry.id, parent)
        if entry.type == "compaction":
            yield self.compaction(entry)
        elif message.role == "user":
            yield from self.turn(text, parent)
        elif message.role == "assistant":
            yield from self.assistant(message)
        elif message.role == "toolResult":
            yield from self.result(message, text)

    def event(self, kind: Kind, text: str, block: int = 0, **more: Any) -> Event:
        session_id, moment = self.state.session_id, self.state.moment
        return Event(self.entry_id, block, session_id, kind, moment, text, self.offset, **more)

    def follow(self, own_id: str, parent: str) -> Iterator[Event]:
        """An entry whose parent is not the last one takes back the turns since that parent."""
        trail, turns = self.state.trail, self.state.turns
        # History that is written again has its old times, and takes nothing back.
        if own_id in trail or self.state.moment < self.state.trail_at:
            return
        self.state.trail_at = self.state.moment
        if trail and parent != trail[-1]:
            count = len(self.turns_after(parent)) or turns.count_from(parent)
            yield from turns.take_back(count, self.event("notice", ""))
            del trail[trail.index(parent) + 1 if parent in trail else 0 :]
            self.state.is_working = False
        trail += [own_id] if trail else [parent, own_id]
        del trail[:-TRAIL_ENTRIES]

    def turns_after(self, own_id: str) -> list[str]:
        trail = self.state.trail
        parents = trail[trail.index(own_id) :] if own_id in trail else []
        return [turn.entry_id for turn in self.state.turns.standing if turn.anchor in parents]

    def compaction(self, entry: Entry) -> Event:
        trail, first = self.state.trail, entry.first_kept_entry_id or ""
        kept = self.turns_after(trail[trail.index(first) - 1]) if first in trail[1:] else []
        return self.event(
            "compaction",
            entry.summary,
            compact_event_id=f"{self.state.session_id}:{self.offset}",
            detail=as_detail(Detail(kept)) if kept else None,
        )

    def turn(self, text: str, parent: str | None) -> Iterator[Event]:
        state = self.state
        form: Form | None = "queued" if state.is_working else None
        if skill := SKILL.match(text):
            text, form = f"/{skill[1]} {text[skill.end() :].strip()}", "command"
        elif files := FILES.match(text):
            text = text[files.end() :]
        state.was_stopped = False
        if words := own_words(text):
            yield from state.turns.add(self.event("prompt", words, form=form), parent)

    def assistant(self, message: Message) -> Iterator[Event]:
        state, content = self.state, message.content or []
        blocks = [Block(text=content)] if isinstance(content, str) else content
        # The calls of a message that was cut short are never run.
        is_whole = message.stop_reason not in ("aborted", "error")
        state.is_working = message.stop_reason == "toolUse"
        state.turns.is_answered |= is_whole
        for number, block in enumerate(blocks):
            if block.type == "toolCall" and is_whole:
                yield self.call(block, number)
            elif text := (block.text or "").strip():
                yield self.event("reply", text, number)
            elif text := (block.thinking or "").strip():
                yield self.event("thinking", text, number)
        if message.stop_reason == "aborted" and not state.was_stopped:
            yield self.event("interruption", ABORTED[1], len(blocks))
        state.was_stopped = False

    def call(self, block: Block, number: int) -> Event:
        action = ACTIONS.get(block.name)
        text = describe_call(action, block.arguments)
        event = self.event("tool_call", text, number, tool=block.name, action=action)
        self.state.open_calls.append(Call.of(block.id, event))
        forget_oldest(self.state.open_calls)
        return note_call(event, block.arguments, self.state.directory)

    def result(self, message: Message, text: str) -> Iterator[Event]:
        state = self.state
        call = next((one for one in state.open_calls if one.own_id == message.tool_call_id), None)
        if call:
            state.open_calls.remove(call)
        call = call or Call()
        output, _, status = text.rpartition("\n")
        if message.is_error and status in ABORTED:
            if not state.was_stopped:
                yield self.event("interruption", status, **call.about())
            state.was_stopped, state.is_working = True, False
            return
        if message.is_error and (exited := EXIT.fullmatch(status)):
            text = shell_failure(exited[1], output)
        if evidence := call.evidence(text, message.is_error):
            kind, text, form = evidence
            yield self.event(kind, text, form=form, **call.about())
