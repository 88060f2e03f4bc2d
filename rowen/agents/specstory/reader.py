"""Reading SpecStory's Markdown. A file is rewritten as it grows, so it is read whole each time."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from rowen.agents.adapter import Piece, Stamp, reading_sources
from rowen.agents.calls import Call
from rowen.agents.claude import text as claude
from rowen.agents.cursor import text as cursor_text
from rowen.agents.cursor.tools import as_call
from rowen.agents.ids import digest
from rowen.agents.source import Cursor, SkippedLine, past_limit
from rowen.agents.specstory.markdown import Message, split_messages
from rowen.agents.specstory.steps import Step, steps_in
from rowen.agents.streams import opened
from rowen.clock import believable, modified_at
from rowen.files.versions import SHARED_SOURCES, source_version
from rowen.schemas.events import COPY_PREFIX, Event, Form, Kind

AGENT = "specstory"
LONGEST_FILE_BYTES = 64 << 20
USUAL_PATH = re.compile(r"[/\\]\.specstory[/\\]history[/\\][^/\\]+\.md\Z", re.IGNORECASE)
SESSION = re.compile(r"<!--[^\n]{0,60}?\sSession\s([\w.-]{8,100})", re.IGNORECASE)
TIME = re.compile(
    r"(\d{4}-\d\d-\d\d)[\s_T](\d\d)[:-](\d\d)(?:[:-](\d\d)(?!\d))?(Z|[+-]\d\d:?\d\d)?",
    re.IGNORECASE,
)
# What the buttons of Copilot Chat send.
BUTTON = re.compile(r'@agent (?:[\w ]{1,30}: "[^\n]*"|Try Again)')


def folders() -> list[Path]:
    """It has none of its own: see `history_folders`."""
    return []


def history_folders(directories: Iterable[str]) -> list[str]:
    return sorted({os.path.join(one, ".specstory", "history") for one in directories})


def claims(path: str) -> bool:
    """A link that came with a clone could lead anywhere."""
    return bool(USUAL_PATH.search(path)) and os.path.isfile(path) and not os.path.islink(path)


def recognises(path: str, head: bytes) -> bool:
    return False


def is_subagent(path: str) -> bool:
    return False


def version() -> str:
    return source_version(*SHARED_SOURCES, *reading_sources(Path(__file__)))


def stamp(path: str) -> Stamp:
    status = os.stat(path)
    return Stamp(status.st_size, status.st_mtime_ns)


def is_replaced(path: str, cursor: Cursor) -> bool:
    return bool(cursor.offset) and digest(_content(path)[: cursor.offset]) != cursor.fingerprint


def first_session(path: str) -> tuple[str | None, str]:
    return next(iter(read_piece(path, Cursor()).directories), None), _project_folder(path)


def read_piece(path: str, cursor: Cursor) -> Piece:
    data = _content(path)
    if len(data) > LONGEST_FILE_BYTES:
        return Piece([], cursor, {}, [SkippedLine(0, past_limit(LONGEST_FILE_BYTES))])
    text = re.sub(r"\r+\n?", "\n", data.decode("utf-8-sig", "replace"))
    top, messages = split_messages(text)
    parser = Parser(Path(path), top, messages)
    events: list[Event] = []
    at = offset = 0
    for message in messages:
        at, offset = message.start, offset + len(text[at : message.start].encode())
        events += parser.events_of(message, offset)
    return Piece(
        events,
        Cursor(len(data), digest(data)),
        {event.session_id: parser.directory for event in events},
        is_replaced=bool(cursor.offset),
        may_be_empty="by specstory" in top.lower() and "**" not in top,
    )


def _content(path: str) -> bytes:
    with opened(path) as stream:
        return stream.read(LONGEST_FILE_BYTES + 1)


def _project_folder(path: str) -> str:
    return str(Path(path).parents[2])


def time_in(text: str, needs_zone: bool = False) -> datetime | None:
    for day, hour, minute, second, zone in TIME.findall(text):
        if zone or not needs_zone:
            with suppress(ValueError):
                written = f"{day}T{hour}:{minute}:{second or '00'}{zone.upper()}"
                return believable(datetime.fromisoformat(written))
    return None


def authored(text: str) -> tuple[Kind, str, Form | None]:
    """SpecStory keeps whatever the agent had in a person's place."""
    if text.startswith(claude.INTERRUPTED):
        return "interruption", "", None
    if BUTTON.fullmatch(text):
        return "notice", "", None
    kind, words, form = claude.authored(text)
    return (kind, words, form) if form or kind != "prompt" else cursor_text.authored(text)


class Parser:
    """Ids rest on a turn's words, so they outlast a new title and changes to earlier answers."""

    def __init__(self, path: Path, top: str, messages: list[Message]) -> None:
        self.directory = _project_folder(str(path))
        # An old title's time is local, and the name's is in UTC.
        started = time_in(top, needs_zone=True) or time_in(path.name) or time_in(top)
        self.moment = started or modified_at(path) or datetime(1970, 1, 1)
        opening = messages[0].text.split() if messages else []
        named = SESSION.search(top)
        own_id = named[1] if named else digest(time_in(top) or started or path.name, *opening)
        self.turn_id = self.session_id = COPY_PREFIX + own_id
        self.counts: Counter[str] = Counter()
        self.unanswered = ""

    def events_of(self, message: Message, offset: int) -> Iterator[Event]:
        self.moment = time_in(message.note) or self.moment
        if message.is_sidechain:
            return
        if not message.is_user:
            for step in steps_in(message.text):
                self.unanswered = ""
                yield from self.step(step, offset)
            return
        kind, words, form = authored(message.text)
        if kind == "interruption":
            yield from self.step(Step(kind), offset)
        elif words and words != self.unanswered:
            self.turn_id, self.unanswered = self.new_id(self.session_id, *words.split()), words
            yield Event(
                self.turn_id, 0, self.session_id, kind, self.moment, words, offset, form=form
            )

    def step(self, step: Step, offset: int) -> Iterator[Event]:
        entry_id = self.new_id(self.turn_id, step.kind)
        event = Event(entry_id, 0, self.session_id, step.kind, self.moment, step.text, offset)
        if step.kind != "tool_call":
            yield event
            return
        made = as_call(event, step.tool, step.action, step.arguments, self.directory)
        yield made
        call = Call.of("", made)
        if evidence := call.evidence(step.text, step.has_failed):
            kind, text, form = evidence
            yield replace(event, block=1, kind=kind, text=text, form=form, **call.about())

    def new_id(self, *names: str) -> str:
        key = digest(*names)
        self.counts[key] += 1
        return digest(key, self.counts[key])
