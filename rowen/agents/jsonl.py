"""Getting records out of a damaged line of JSON."""

import json
import re
from itertools import islice
from typing import TypeVar

import msgspec

Record = TypeVar("Record")

# Lines are searched as Latin-1, where a character's index is its byte offset.
PADDING = re.compile(r"(?:[\x00 \t\r\n]|\xef\xbb\xbf)*")
RECORD_START = re.compile(r'(?<!\\)\{\s*"')
# Each attempt may read the whole line, so a stub with many nested objects must not try them all.
MAX_RESTARTS = 100
SCANNER = json.JSONDecoder(strict=False)


def split_records(line: bytes) -> tuple[list[tuple[int, bytes]], int | None]:
    """The whole objects in a line with their offsets, and the offset of any unreadable part."""
    text = line.decode("latin-1")
    spans, stub = _objects_from(text, 0)
    if stub is not None:
        for start in islice(RECORD_START.finditer(text, stub + 1), MAX_RESTARTS):
            later, unreadable = _objects_from(text, start.start())
            if unreadable is None:
                spans += later
                break
    return [(start, line[start:end]) for start, end in spans], stub


def _objects_from(text: str, start: int) -> tuple[list[tuple[int, int]], int | None]:
    spans: list[tuple[int, int]] = []
    while (start := _past_padding(text, start)) < len(text):
        try:
            value, end = SCANNER.raw_decode(text, start)
        except ValueError:
            return spans, start
        if not isinstance(value, dict):
            return spans, start
        spans.append((start, end))
        start = end
    return spans, None


def _past_padding(text: str, start: int) -> int:
    padding = PADDING.match(text, start)
    return padding.end() if padding else start


def decode_leniently(record: bytes, decoder: msgspec.json.Decoder[Record]) -> Record:
    """Decode JSON that holds invalid UTF-8 or half a surrogate pair; each becomes U+FFFD."""
    value = SCANNER.decode(record.decode(errors="replace"))
    halves_kept = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
    return decoder.decode(halves_kept.decode("utf-16", "replace"))
