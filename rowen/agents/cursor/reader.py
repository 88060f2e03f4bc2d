"""Reading Cursor's transcripts: JSONL with no header, ids or tool results, and few times."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from rowen.agents.calls import text_of
from rowen.agents.cursor.project import SEARCHED_BYTES, project_folder
from rowen.agents.cursor.text import authored
from rowen.agents.cursor.tools import ACTIONS, as_call
from rowen.agents.folders import cursor_folders
from rowen.agents.ids import digest
from rowen.agents.source import Memory, Source
from rowen.agents.turns import Turns
from rowen.clock import believable, modified_at
from rowen.schemas.events import Event, Kind

AGENT = "cursor"
USUAL_PATH = re.compile(r"[/\\]agent-transcripts[/\\].+\.jsonl\Z", re.IGNORECASE)
FIRST_LINE = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*\{\s*"role"\s*:\s*"(?:user|assistant)"\s*,\s*"message"\s*:\s*\{'
)
TIMESTAMP = re.compile(
    r"<timestamp>\w+, (\w{3})\w* (\d\d?, \d{4}, \d\d?:\d\d)\s([AP]M)"
    r" \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>"
)
HIDDEN_THINKING = "[REDACTED]"


class Block(Struct):
    type: str = ""
    text: str = ""
    name: str = ""
    input: Any = None


class Message(Struct):
    content: list[Block] | str = ""


class Record(Struct):
    role: str = ""
    message: Message | None = None
    type: str = ""
    status: str = ""
    error: Any = None


DECODER = msgspec.json.Decoder(Record)


folders = cursor_folders


def claims(path: str) -> bool:
    return bool(USUAL_PATH.search(path))


def recognises(path: str, head: bytes) -> bool:
    return bool(FIRST_LINE.match(head))


def is_subagent(path: str) -> bool:
    return Path(path).parent.name == "subagents"


def read(source: Source) -> Iterator[Event]:
    return source.events(DECODER, Parser(source).events_of)


def sent_at(text: str) -> datetime | None:
    if not (found := TIMESTAMP.search(text)):
        return None
    try:
        local = datetime.strptime(" ".join(found.group(1, 2, 3)), "%b %d, %Y, %I:%M %p")
        ahead = timedelta(hours=int(found[5] or 0), minutes=int(found[6] or 0))
        return believable(local + ahead if found[4] == "-" else local - ahead)
    except (ValueError, OverflowError):
        return None


class State(Memory):
    turns: Turns = field(default_factory=Turns)
    turn_count: int = 0
    turn_id: str = ""
    steps: int = 0
    """How many of the agent's records have followed the turn."""
    is_dated: bool = False


class Parser:
    def __init__(self, source: Source) -> None:
        path = source.path
        self.state = state = source.state(State)
        self.subagent_id = path.stem if is_subagent(str(path)) else None
        state.session_id = path.parent.parent.name if self.subagent_id else path.stem
        state.turn_id = state.turn_id or digest(AGENT, path.stem)
        state.directory = state.directory or project_folder(path, source.head(SEARCHED_BYTES))
        if not state.is_dated:
            # Older files hold no time at all.
            state.moment = modified_at(path) or state.moment
        self.name = path.stem

    def events_of(self, record: Record, offset: int) -> Iterator[Event]:
        content = record.message.content if record.message else ""
        if record.role == "user":
            yield from self.turn(text_of(content), offset)
        elif record.role == "assistant":
            blocks = [Block("text", content)] if isinstance(content, str) else content
            yield from self.answer(blocks, offset)
        elif record.type == "turn_ended" and "abort" in f"{record.status} {record.error}".lower():
            yield self.event(digest(self.state.turn_id, "stopped"), 0, "interruption", "", offset)

    def turn(self, text: str, offset: int) -> Iterator[Event]:
        state = self.state
        if moment := sent_at(text):
            state.moment, state.is_dated = moment, True
        kind, words, form = authored(text)
        state.may_be_empty = True
        if not words:
            return
        state.turn_count += 1
        state.turn_id, state.steps = digest(AGENT, self.name, state.turn_count, words), 0
        event = self.event(state.turn_id, 0, kind, words, offset)
        event.form = form
        if self.subagent_id:
            event.kind, event.form = "notice", "message"
        yield from state.turns.add(event) if event.kind == "prompt" else [event]

    def answer(self, blocks: list[Block], offset: int) -> Iterator[Event]:
        state = self.state
        state.steps += 1
        state.turns.is_answered = True
        for number, block in enumerate(blocks):
            text = block.text.strip().removesuffix(HIDDEN_THINKING).strip()
            event = self.event(digest(state.turn_id, state.steps), number, "reply", text, offset)
            if block.type == "tool_use":
                action = ACTIONS.get(block.name)
                yield as_call(event, block.name, action, block.input, state.directory)
            elif block.type == "text" and text:
                yield event

    def event(self, entry_id: str, block: int, kind: Kind, text: str, offset: int) -> Event:
        state = self.state
        return Event(
            entry_id, block, state.session_id, kind, state.moment, text, offset, self.subagent_id
        )
