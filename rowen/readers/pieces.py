"""Reading a transcript a piece at a time, into events that are safe to store."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from rowen.files import encoding_of
from rowen.readers.agents import reader_named
from rowen.readers.source import Cursor, SkippedLine, Source
from rowen.schemas.events import Event
from rowen.secrets import redact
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
    with opened(path) as stream:
        source = Source(Path(path), stream, cursor, most_bytes)
        events = [made_safe(event) for event in reader_named(agent).read(source)]
        return Piece(
            events,
            source.cursor(),
            source.skipped,
            source.directory,
            source.has_more,
            source.is_replaced,
        )


def first_directory(path: str, agent: str) -> str:
    """A transcript's first working directory, reading no further than needed."""
    with opened(path) as stream:
        source = Source(Path(path), stream, Cursor(), PIECE_BYTES)
        next((event for event in reader_named(agent).read(source) if source.directory), None)
        return source.directory


def made_safe(event: Event) -> Event:
    if kept := KEPT_CHARACTERS.get(event.kind):
        scanned = clip_middle(event.text, kept + REDACTION_MARGIN_CHARACTERS)
        event.text = clip_middle(redact(scanned), kept)
    else:
        event.text = redact(event.text)
    return event


@contextmanager
def opened(path: str) -> Iterator[BinaryIO]:
    """A transcript as UTF-8 bytes. Offsets count these, which PowerShell's UTF-16 files are not."""
    with open(path, "rb", buffering=1 << 18) as file:
        head = file.peek(4)[:4]
        if head.startswith((b"\xff\xfe", b"\xfe\xff")):
            yield io.BytesIO(file.read().decode(encoding_of(head), "replace").encode())
        else:
            yield file
