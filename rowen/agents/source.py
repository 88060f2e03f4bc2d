"""A transcript's records, streamed from a saved offset."""

import hashlib
import io
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec
from msgspec import Struct

from rowen.agents.jsonl import Record, decode_leniently, split_records
from rowen.schemas.events import Event

LONGEST_LINE_BYTES = 64 << 20
LONGEST_DOCUMENT_BYTES = 256 << 20
FINGERPRINT_BYTES = 2048
TOO_DEEP = "nested too deeply"


class Cursor(Struct, frozen=True):
    """Where reading stopped, with all that is needed to go on as if it never had."""

    offset: int = 0
    fingerprint: str = ""
    state: str = "{}"


class SkippedLine(Struct, frozen=True):
    byte_offset: int
    reason: str


class _ByKeyword(Struct, kw_only=True):
    """Fields of `Memory` that leave the positions of a reader's own as they are."""

    remote: str = ""
    """The `remote_name` of the session's repository, if the transcript records one."""
    may_be_empty: bool = False
    """The records were understood, so it is no fault if they gave no event."""


class Memory(_ByKeyword, omit_defaults=True):
    """What a reader remembers of earlier lines. It is stored: keep it small, and redacted."""

    session_id: str = ""
    directory: str = ""
    """The session's first working directory."""
    moment: datetime = datetime(1970, 1, 1)
    """The latest time seen, for records that have none."""
    was_stopped: bool = False
    """A rejection and the interruption marker after it are one event."""


State = TypeVar("State", bound=Memory)
Parse = Callable[[Record, int], Iterable[Event]]


class Source:
    """What a reader reads. It starts again from the top if the file shrank or was replaced."""

    def __init__(self, path: Path, stream: BinaryIO, cursor: Cursor, most_bytes: int) -> None:
        self.path = path
        self.skipped: list[SkippedLine] = []
        self.has_more = False
        self.is_replaced = bool(cursor.offset) and (
            fingerprint(stream, cursor.offset) != cursor.fingerprint
        )
        start = Cursor() if self.is_replaced else cursor
        self._stream = stream
        self._offset = start.offset
        self._stop_at = start.offset + most_bytes
        self._saved_state = start.state
        self._state = Memory()

    @property
    def directory(self) -> str:
        return self._state.directory

    @property
    def remote(self) -> str:
        return self._state.remote

    @property
    def may_be_empty(self) -> bool:
        return self._state.may_be_empty

    def state(self, state_type: type[State]) -> State:
        """The reader's memory of earlier lines. What it changes in it is saved with the offset."""
        self._state = state = msgspec.json.decode(self._saved_state, type=state_type)
        return state

    def cursor(self) -> Cursor:
        state = msgspec.json.encode(self._state).decode()
        return Cursor(self._offset, fingerprint(self._stream, self._offset), state)

    def head(self, length_bytes: int) -> bytes:
        self._stream.seek(0)
        return self._stream.read(length_bytes)

    def events(
        self, decoder: msgspec.json.Decoder[Record], parse: Parse[Record]
    ) -> Iterator[Event]:
        """What `parse` makes of each record from the offset on, given the record's own offset."""
        for offset, record in self._records(decoder):
            try:
                yield from parse(record, offset)
            except RecursionError:
                self.skipped.append(SkippedLine(offset, TOO_DEEP))

    def document(self, decoder: msgspec.json.Decoder[Record]) -> tuple[bytes, Record] | None:
        """A file that is one JSON object, and so is rewritten whole: its bytes and its record."""
        self.is_replaced, self._offset = bool(self._offset) or self.is_replaced, 0
        if self._stream.seek(0, io.SEEK_END) > LONGEST_DOCUMENT_BYTES:
            self.skipped.append(SkippedLine(0, past_limit(LONGEST_DOCUMENT_BYTES)))
            return None
        data = self.head(LONGEST_DOCUMENT_BYTES)
        self._offset = len(data)
        found, skipped = recover(data, 0, decoder)
        self.skipped += skipped
        return (data, found[0][1]) if found and not skipped else None

    def _records(self, decoder: msgspec.json.Decoder[Record]) -> Iterator[tuple[int, Record]]:
        """Lines end at 0x0A alone."""
        self._stream.seek(self._offset)
        while line := self._stream.readline(LONGEST_LINE_BYTES):
            start = self._offset
            if start >= self._stop_at:
                self.has_more = True
                return
            if len(line) == LONGEST_LINE_BYTES:
                self._skip_long_line(line)
                continue
            try:
                # Fields that the decoder skips, or leaves `Raw`, may still hold invalid UTF-8.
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
        self.skipped.append(SkippedLine(self._offset, past_limit(LONGEST_LINE_BYTES)))
        while part and not part.endswith(b"\n"):
            part = self._stream.readline(1 << 20)
        self._offset = self._stream.tell()


def past_limit(limit_bytes: int) -> str:
    return f"longer than the limit of {limit_bytes >> 20} MiB"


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
        return [], [SkippedLine(start, TOO_DEEP)]
    return found, skipped


def fingerprint(stream: BinaryIO, offset: int) -> str:
    """A digest of both ends of what has been read."""
    length = min(offset, FINGERPRINT_BYTES)
    stream.seek(0)
    head = stream.read(length)
    stream.seek(offset - length)
    return hashlib.sha256(head + stream.read(length)).hexdigest()[:24]
