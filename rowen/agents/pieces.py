"""Reading a transcript a piece at a time, into events that are safe to store."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from rowen.agents import questions
from rowen.agents.registry import reader_named
from rowen.agents.source import Cursor, SkippedLine, Source
from rowen.agents.streams import opened
from rowen.privacy.secrets import redact_all
from rowen.schemas.events import Event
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


class Piece(Struct):
    events: list[Event]
    cursor: Cursor
    skipped: list[SkippedLine]
    directory: str
    has_more: bool
    is_replaced: bool


def read_piece(path: str, agent: str, cursor: Cursor, most_bytes: int = PIECE_BYTES) -> Piece:
    """Raises `OSError` if the file cannot be read. Bad lines are listed in `skipped`."""
    with opened(path) as stream:
        source = Source(Path(path), stream, cursor, most_bytes)
        events = made_safe(events_of(source, agent))
        return Piece(
            events,
            source.cursor(),
            source.skipped,
            source.directory,
            source.has_more,
            source.is_replaced,
        )


def first_place(path: str, agent: str) -> tuple[str | None, str]:
    """A transcript's session and first working directory, reading no further than needed."""
    with opened(path) as stream:
        source = Source(Path(path), stream, Cursor(), PIECE_BYTES)
        sessions = (event.session_id for event in events_of(source, agent) if source.directory)
        return next(sessions, None), source.directory


def events_of(source: Source, agent: str) -> Iterable[Event]:
    reader = questions if source.path.name == questions.LOG_NAME else reader_named(agent)
    return reader.read(source)


def made_safe(raw_events: Iterable[Event]) -> list[Event]:
    events = [clipped(event, REDACTION_MARGIN_CHARACTERS) for event in raw_events]
    for event, text in zip(events, redact_all([event.text for event in events]), strict=True):
        event.text = text
    return [clipped(event) for event in events]


def clipped(event: Event, margin_characters: int = 0) -> Event:
    if kept := KEPT_CHARACTERS.get(event.kind):
        event.text = clip_middle(event.text, kept + margin_characters)
    return event
