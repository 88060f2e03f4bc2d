"""A transcript's bytes, streamed from a saved offset."""

import hashlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec
from msgspec import Struct

from rowen.readers.jsonl import Record, decode_leniently, split_records

State = TypeVar("State", bound=Struct)

LONGEST_LINE_BYTES = 64 << 20
FINGERPRINT_BYTES = 2048


class Cursor(Struct, frozen=True):
    """Where reading stopped, with all that is needed to go on as if it never had."""

    offset: int = 0
    fingerprint: str = ""
    state: str = "{}"


class SkippedLine(Struct, frozen=True):
    byte_offset: int
    reason: str


class Source:
    """What a reader reads. It starts again from the top if the file shrank or was replaced."""

    def __init__(self, path: Path, stream: BinaryIO, cursor: Cursor, most_bytes: int) -> None:
        self.path = path
        self.skipped: list[SkippedLine] = []
        self.directory = ""
        """The session's first working directory. The reader sets it."""
        self.has_more = False
        self.is_replaced = bool(cursor.offset) and (
            fingerprint(stream, cursor.offset) != cursor.fingerprint
        )
        start = Cursor() if self.is_replaced else cursor
        self._stream = stream
        self._offset = start.offset
        self._stop_at = start.offset + most_bytes
        self._saved_state = start.state
        self._state: Struct | None = None

    def state(self, state_type: type[State]) -> State:
        """The reader's memory of earlier lines. What it changes in it is saved with the offset."""
        self._state = state = msgspec.json.decode(self._saved_state, type=state_type)
        return state

    def cursor(self) -> Cursor:
        state = "{}" if self._state is None else msgspec.json.encode(self._state).decode()
        return Cursor(self._offset, fingerprint(self._stream, self._offset), state)

    def records(self, decoder: msgspec.json.Decoder[Record]) -> Iterator[tuple[int, Record]]:
        """Each record from the offset on, with its own offset. Lines end at 0x0A alone."""
        self._stream.seek(self._offset)
        while line := self._stream.readline(LONGEST_LINE_BYTES):
            start = self._offset
            if start >= self._stop_at:
                self.has_more = True
                return
            try:
                if len(line) == LONGEST_LINE_BYTES:
                    self._skip_long_line(line)
                    continue
                # Decoding skips unwanted fields unchecked, and some are decoded later.
                if not line.isascii():
                    line.decode()
                found = [(start, decoder.decode(line))]
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                found, skipped = recover(line, start, decoder)
                # The writer may still be in the middle of an unterminated line.
                if not line.endswith(b"\n") and (skipped or not found):
                    return
                self.skipped += skipped
            self._offset += len(line)
            yield from found

    def _skip_long_line(self, part: bytes) -> None:
        reason = f"longer than the limit of {LONGEST_LINE_BYTES >> 20} MiB"
        self.skipped.append(SkippedLine(self._offset, reason))
        while part and not part.endswith(b"\n"):
            part = self._stream.readline(io.DEFAULT_BUFFER_SIZE << 7)
        self._offset = self._stream.tell()


def recover(
    line: bytes, start: int, decoder: msgspec.json.Decoder[Record]
) -> tuple[list[tuple[int, Record]], list[SkippedLine]]:
    try:
        records, stub = split_records(line)
        skipped = [] if stub is None else [SkippedLine(start + stub, "not a whole JSON record")]
        found = []
        for offset, record in records:
            try:
                found.append((start + offset, decode_leniently(record, decoder)))
            except msgspec.DecodeError:
                skipped.append(SkippedLine(start + offset, "a record of an unknown shape"))
    except RecursionError:
        return [], [SkippedLine(start, "nested too deeply")]
    return found, skipped


def fingerprint(stream: BinaryIO, offset: int) -> str:
    """A digest of both ends of what has been read."""
    length = min(offset, FINGERPRINT_BYTES)
    stream.seek(0)
    head = stream.read(length)
    stream.seek(offset - length)
    return hashlib.sha256(head + stream.read(length)).hexdigest()[:24]
