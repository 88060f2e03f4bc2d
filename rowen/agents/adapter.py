"""What Rowen needs of an agent, and how a reader of plain files provides it."""

import inspect
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec
from msgspec import Struct

from rowen.agents import questions
from rowen.agents.source import Cursor, SkippedLine, Source
from rowen.agents.streams import opened
from rowen.files.versions import PACKAGE, SHARED_SOURCES, source_version
from rowen.privacy.secrets import redact_all
from rowen.schemas.events import Event, StoredCall, as_calls
from rowen.text import clip_middle

PIECE_BYTES = 64 << 20
# People's words and compaction summaries are kept whole.
KEPT_CHARACTERS = {
    "reply": 4000,
    "thinking": 600,
    "tool_call": 600,
    "tool_result": 2000,
    "tool_error": 2000,
}
# Text is redacted before it is cut to length, or half a secret would go unrecognised.
REDACTION_MARGIN_CHARACTERS = 8000
KEPT_MESSAGE_CHARACTERS = 600
# For a guard's backtest: of a long shell line, or of all that one call adds to files.
KEPT_FOR_GUARDS_CHARACTERS = 1500
MAX_CALLS_KEPT = 100
CALLS_DECODER = msgspec.json.Decoder(list[StoredCall])
AGENT_IMPORT = re.compile(r"^from rowen\.(agents[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


class Stamp(NamedTuple):
    """Differs from the last one whenever a transcript may hold something new."""

    size_bytes: int
    modified_ns: int
    token: str = ""
    """Anything else that shows a change, such as the state of a database's log."""


class Piece(Struct):
    """As much of a transcript as is read at once."""

    events: list[Event]
    cursor: Cursor
    """Where to go on. Only the adapter that made it looks inside."""
    directories: dict[str, str]
    """The first working directory of each session that the events name."""
    skipped: list[SkippedLine] = []
    has_more: bool = False
    is_replaced: bool = False
    """What the cursor pointed into is gone, so reading started again."""
    may_be_empty: bool = False
    """It is rightly without events, like a warm-up. Any other that has none is reported."""
    remotes: dict[str, str] = {}
    """The `remote_name` of each session for which the transcript records a git remote."""
    is_of_many_sessions: bool = False
    """No one session stands for the transcript, so excluding or forgetting one leaves the rest."""


class Locator(Protocol):
    """Where an agent keeps its transcripts."""

    AGENT: str

    def folders(self) -> list[Path]:
        """The agent's usual folders."""

    def claims(self, path: str) -> bool:
        """Whether a file is named and placed as the agent keeps its transcripts."""

    def recognises(self, path: str, head: bytes) -> bool:
        """Whether a file that no agent claims is this one's, by its first bytes."""

    def is_subagent(self, path: str) -> bool:
        """Whether a transcript is a subagent's, and so should be read after its parent's."""


class Adapter(Locator, Protocol):
    """An agent with any kind of store. A transcript is one path, with any number of sessions."""

    def version(self) -> str:
        """Differs whenever the same transcript may give other events."""

    def stamp(self, path: str) -> Stamp:
        """Runs for every transcript on every harvest, so it must be quick."""

    def read_piece(self, path: str, cursor: Cursor) -> Piece:
        """The next events, neither redacted nor clipped. `Cursor()` stands for the start."""

    def is_replaced(self, path: str, cursor: Cursor) -> bool:
        """Whether the transcript may have lost something that was read up to the cursor."""

    def first_session(self, path: str) -> tuple[str | None, str] | None:
        """The session that a transcript is of, and its folder; None if it holds several."""


class Reader(Locator, Protocol):
    """An agent that keeps a file for each session needs only this. It may be a module."""

    def read(self, source: Source) -> Iterator[Event]:
        """The events from the source's offset on, neither redacted nor clipped."""


class FileAdapter:
    """Makes an `Adapter` of a `Reader`."""

    def __init__(self, reader: Reader, piece_bytes: int = PIECE_BYTES) -> None:
        self.AGENT = reader.AGENT
        self.folders, self.claims = reader.folders, reader.claims
        self.recognises, self.is_subagent = reader.recognises, reader.is_subagent
        self._reader = reader
        self._piece_bytes = piece_bytes

    def version(self) -> str:
        own = Path(inspect.getfile(self._reader.read))
        return source_version(*SHARED_SOURCES, *reading_sources(own))

    def stamp(self, path: str) -> Stamp:
        status = os.stat(path)
        return Stamp(status.st_size, status.st_mtime_ns)

    def read_piece(self, path: str, cursor: Cursor) -> Piece:
        with opened(path) as stream:
            source = Source(Path(path), stream, cursor, self._piece_bytes)
            # Clipped as they come, so that a piece's whole tool output is never held at once.
            events = [
                _clipped(event, REDACTION_MARGIN_CHARACTERS) for event in self._events(source)
            ]
            directories = dict.fromkeys([event.session_id for event in events], source.directory)
            return Piece(
                events,
                source.cursor(),
                directories,
                source.skipped,
                source.has_more,
                source.is_replaced,
                source.may_be_empty,
                dict.fromkeys(directories, source.remote) if source.remote else {},
            )

    def is_replaced(self, path: str, cursor: Cursor) -> bool:
        with opened(path) as stream:
            return Source(Path(path), stream, cursor, 0).is_replaced

    def first_session(self, path: str) -> tuple[str | None, str]:
        return self.first_place(path)[:2]

    def first_place(self, path: str) -> tuple[str | None, str, str]:
        """`first_session`, and the remote if one is recorded."""
        with opened(path) as stream:
            source = Source(Path(path), stream, Cursor(), self._piece_bytes)
            sessions = (event.session_id for event in self._events(source) if source.directory)
            return next(sessions, None), source.directory, source.remote

    def _events(self, source: Source) -> Iterable[Event]:
        is_log = source.path.name == questions.LOG_NAME
        return questions.read(source) if is_log else self._reader.read(source)


def reading_sources(reader: Path) -> list[Path]:
    """A reader's file, this one, and all that they import from `agents`: so no hook's file."""
    found = [reader, PACKAGE / "agents" / "adapter.py"]
    for path in found:
        found += [file for file in _imported_by(path) if file not in found]
    return found


@cache
def _imported_by(path: Path) -> list[Path]:
    """Readers share most of their files, and a harvest asks each for its version."""
    files = []
    for module, names in AGENT_IMPORT.findall(path.read_text(encoding="utf-8")):
        base = os.path.join(PACKAGE, *module.split("."))
        modules = (base, *(os.path.join(base, name) for name in re.findall(r"\w+", names)))
        files += [Path(f"{one}.py") for one in modules if os.path.isfile(f"{one}.py")]
    return list(dict.fromkeys(files))


def read_safely(adapter: Adapter, path: str, cursor: Cursor) -> Piece:
    """The next piece, fit to store. Raises `OSError` if the transcript cannot be read."""
    piece = adapter.read_piece(path, cursor)
    texts = [_clipped(event, REDACTION_MARGIN_CHARACTERS).text for event in piece.events]
    for event, text in zip(piece.events, redact_all(texts), strict=True):
        event.text = text
    _redact_calls(piece.events)
    for event in piece.events:
        if event.action == "shell" and _is_long_call(event) and not event.calls:
            line = clip_middle(event.text, KEPT_FOR_GUARDS_CHARACTERS)
            event.calls = as_calls([StoredCall("shell", line)])
        _clipped(event)
    return piece


def _is_long_call(event: Event) -> bool:
    return event.kind == "tool_call" and len(event.text) > KEPT_CHARACTERS["tool_call"]


def _redact_calls(events: list[Event]) -> None:
    decoded = [(event, _stored_calls(event)) for event in events if event.calls]
    texts = [text for _, calls in decoded for call in calls for text in (call.subject, call.text)]
    redacted = redact_all(texts)
    for event, calls in decoded:
        for call in calls:
            call.subject = clip_middle(next(redacted), KEPT_CHARACTERS["tool_call"])
            call.text = next(redacted)
        event.calls = as_calls(_within(calls, 0))


def _stored_calls(event: Event) -> list[StoredCall]:
    return CALLS_DECODER.decode(event.calls or "[]")


def _within(calls: list[StoredCall], margin_characters: int) -> list[StoredCall]:
    """The files of one patch share what is kept."""
    calls = calls[:MAX_CALLS_KEPT]
    for call in calls:
        call.text = clip_middle(
            call.text, KEPT_FOR_GUARDS_CHARACTERS // len(calls) + margin_characters
        )
    return calls


def _clipped(event: Event, margin_characters: int = 0) -> Event:
    is_aside = event.form in ("script", "message")
    kept = KEPT_MESSAGE_CHARACTERS if is_aside else KEPT_CHARACTERS.get(event.kind)
    if kept and len(event.text) > kept:
        event.text = clip_middle(event.text, kept + margin_characters)
    if margin_characters and len(event.calls or "") > margin_characters:
        event.calls = as_calls(_within(_stored_calls(event), margin_characters))
    return event
