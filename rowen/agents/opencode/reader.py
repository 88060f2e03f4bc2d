"""Reading OpenCode's store, whose rows change in place, and the files that it exports."""

import os
import re
from itertools import takewhile
from pathlib import Path

import msgspec
from msgspec import Struct

from rowen.agents.adapter import PIECE_BYTES, Piece, Stamp, reading_sources
from rowen.agents.folders import opencode_folders
from rowen.agents.opencode.events import Parser, events_by_message
from rowen.agents.opencode.records import Export, Message, Session, as_version_2
from rowen.agents.opencode.store import opened_store
from rowen.agents.source import (
    LONGEST_DOCUMENT_BYTES,
    Cursor,
    SkippedLine,
    fingerprint,
    past_limit,
    recover,
)
from rowen.agents.streams import opened
from rowen.files.versions import SHARED_SOURCES, source_version

AGENT = "opencode"
# Each release channel has a file of its own.
STORE_PATH = re.compile(r"(?:\A|[/\\])opencode[^/\\]*\.db\Z", re.IGNORECASE)
EXPORT_START = re.compile(rb'[^{]*\{\s*"info"\s*:\s*\{[^{]*"id"\s*:\s*"ses_')
EXPORT = msgspec.json.Decoder(Export)


class Progress(Struct, array_like=True):
    """How far one session has been read."""

    stamp: str = ""
    settled_id: str = ""
    """The message up to which nothing will change."""
    turns: list[str] = []
    """The entry ids of its latest turns. An undo deletes their rows."""
    has_lost_turns: bool = False


folders = opencode_folders


def claims(path: str) -> bool:
    chosen = os.environ.get("OPENCODE_DB")
    return bool(STORE_PATH.search(path) or (chosen and Path(path).name == Path(chosen).name))


def recognises(path: str, head: bytes) -> bool:
    return bool(EXPORT_START.match(head))


def is_subagent(path: str) -> bool:
    return False


def version() -> str:
    return source_version(*SHARED_SOURCES, *reading_sources(Path(__file__)))


def stamp(path: str) -> Stamp:
    """New rows are in the log alone. Reading may leave an empty log, which is no change."""
    status = os.stat(path)
    try:
        log = os.stat(f"{path}-wal")
    except FileNotFoundError:
        log = None
    if not (log and log.st_size):
        return Stamp(status.st_size, status.st_mtime_ns)
    return Stamp(status.st_size, max(status.st_mtime_ns, log.st_mtime_ns), str(log.st_size))


def first_session(path: str) -> tuple[str | None, str] | None:
    if _is_store(path):
        return None
    return next(iter(_read_export(path, Cursor()).directories.items()), (None, ""))


def is_replaced(path: str, cursor: Cursor) -> bool:
    if not _is_store(path):
        with opened(path) as stream:
            return fingerprint(stream, cursor.offset) != cursor.fingerprint
    known = _progress_in(cursor)
    with opened_store(path) as store:
        stamps = {one.key: store.stamp(one) for one in store.sessions()}
    # A session that has changed may have lost rows.
    return any(one.has_lost_turns or stamps.get(key) != one.stamp for key, one in known.items())


def read_piece(path: str, cursor: Cursor) -> Piece:
    return _read_store(path, cursor) if _is_store(path) else _read_export(path, cursor)


def _is_store(path: str) -> bool:
    return not path.lower().endswith((".json", ".jsonl", ".zst"))


def _progress_in(cursor: Cursor) -> dict[str, Progress]:
    return msgspec.json.decode(cursor.state, type=dict[str, Progress])


def _read_store(path: str, cursor: Cursor) -> Piece:
    known, piece = _progress_in(cursor), Piece([], cursor, {}, is_of_many_sessions=True)
    with opened_store(path) as store:
        piece.may_be_empty = bool(store.tables)
        for listed in store.sessions():
            progress = known.setdefault(listed.key, Progress())
            # Taken before the rows are, so that a write in between is seen next time.
            if (now := store.stamp(listed)) != progress.stamp:
                progress.stamp = now
                _read_session(listed.session, store.messages(listed), progress, piece)
            if store.read_characters >= PIECE_BYTES:
                piece.has_more = True
                break
    size_bytes = 0 if piece.has_more else os.path.getsize(path)
    piece.cursor = Cursor(size_bytes, state=msgspec.json.encode(known).decode())
    return piece


def _read_export(path: str, cursor: Cursor) -> Piece:
    with opened(path) as stream:
        data = stream.read(LONGEST_DOCUMENT_BYTES + 1)
        end = Cursor(len(data), fingerprint(stream, len(data)))
    piece = Piece([], end, {}, is_replaced=bool(cursor.offset))
    if len(data) > LONGEST_DOCUMENT_BYTES:
        piece.skipped = [SkippedLine(0, past_limit(LONGEST_DOCUMENT_BYTES))]
        return piece
    # The command says what it is exporting first, and people save that too.
    start = max(data.find(b"{"), 0)
    found, piece.skipped = recover(data[start:], start, EXPORT)
    for _, export in found:
        messages = [as_version_2(m.info, m.parts) if m.info else m for m in export.messages]
        _read_session(export.info, messages, Progress(), piece)
        piece.may_be_empty = not messages
    return piece


def _read_session(
    session: Session, messages: list[Message], progress: Progress, piece: Piece
) -> None:
    """Add what is new to `piece`, and move `progress` on."""
    parser = Parser(session)
    parsed = events_by_message(parser, messages)
    ids = [message.id for message in messages]
    was_read = bool(progress.settled_id) and progress.settled_id in ids
    start = ids.index(progress.settled_id) + 1 if was_read else 0
    events = [event for some, _ in parsed[start:] for event in some]
    present = {event.entry_id for some, _ in parsed for event in some}
    is_whole = not any(message.damage for message in messages)
    if is_whole and (undone := [one for one in progress.turns if one not in present]):
        events.append(parser.rewind(undone))
        progress.has_lost_turns = True
    settled = len(list(takewhile(lambda one: one[1], parsed[start:]))) + start
    progress.settled_id = ids[settled - 1] if settled else ""
    progress.turns = [turn.entry_id for turn in parser.turns.standing]
    piece.skipped += [SkippedLine(0, why) for one in messages[start:] for why in one.damage]
    piece.events += events
    if events:
        piece.directories.setdefault(parser.session_id, parser.directory)
