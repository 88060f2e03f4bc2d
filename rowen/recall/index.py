"""The search index: which events hold which terms. It holds no text, and can always be rebuilt.

New events are added in one SQLite transaction. After any other change to the register's events,
the index starts again: a contentless table cannot take a row out.
"""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from functools import cache
from typing import NamedTuple

from rowen.errors import RowenError
from rowen.files.versions import source_version
from rowen.home import Home
from rowen.recall.words import Vocabulary
from rowen.register import searching
from rowen.register.searching import POSITION_BITS, Extent
from rowen.register.store import Connection, Register

LOCK_WAIT_SECONDS = 120
POSITION_MASK = (1 << POSITION_BITS) - 1
KINDS = ("other", "prompt", "reply", "tool_call", "tool_error")
SIZE_BITS = 5
SCHEMA = """
    BEGIN;
    CREATE VIRTUAL TABLE postings USING fts5(
        terms, content='', detail=none, columnsize=0, tokenize=ascii);
    INSERT INTO postings (postings, rank) VALUES ('hashsize', 16777216);
    CREATE TABLE transcripts (id INTEGER PRIMARY KEY, stop INTEGER, digest TEXT, shapes BLOB);
    CREATE TABLE version (version TEXT);
"""


class Postings(NamedTuple):
    keys: dict[str, list[int]]
    """For each term, the events that hold it."""
    shapes: dict[int, bytes]
    """For each transcript, a byte at each position: see `shape_of`. 0 is not searched."""


def shape_of(kind: str, size_bytes: int) -> int:
    """An event's kind, and the logarithm of its size."""
    return (KINDS.index(kind) if kind in KINDS else 0) << SIZE_BITS | size_bytes.bit_length()


def look_up(
    register: Register, terms: Collection[str], transcripts: Collection[int], db: Connection
) -> Postings:
    """An index that is missing, behind or damaged is mended first."""
    home = register.home
    with suppress(sqlite3.DatabaseError), closing(_open(home)) as index:
        if _indexed(index, db) == searching.extents(db):
            return _postings(index, terms, transcripts)
    update_index(register)
    # Damage to the postings shows only when a query reaches it.
    with suppress(sqlite3.DatabaseError), closing(_open(home)) as index:
        return _postings(index, terms, transcripts)
    update_index(register, is_damaged=True)
    with closing(_open(home)) as index:
        return _postings(index, terms, transcripts)


def _postings(
    index: sqlite3.Connection, terms: Collection[str], transcripts: Collection[int]
) -> Postings:
    index.execute("BEGIN")
    listed = ",".join(map(str, transcripts))
    query = f"SELECT rowid FROM postings(?) WHERE rowid >> {POSITION_BITS} IN ({listed})"
    # A term is letters and digits, so in quotes it is never FTS5's syntax.
    keys = {term: [key for (key,) in index.execute(query, [f'"{term}"'])] for term in terms}
    shapes = index.execute(f"SELECT id, shapes FROM transcripts WHERE id IN ({listed})")
    return Postings(keys, dict(shapes))


def update_index(register: Register, is_damaged: bool = False) -> None:
    from rowen.home.locks import hold

    home = register.home
    # The register is opened under the lock, or this could put back what `forget` took out.
    with hold(home, "index", LOCK_WAIT_SECONDS), register.read() as db:
        if not is_damaged:
            with suppress(sqlite3.DatabaseError), closing(_open(home)) as index:
                if _extend(index, db):
                    return
        home.remove_search_index()
        home.search_index.touch(0o600)
        try:
            with closing(_open(home)) as index:
                index.executescript(SCHEMA)
                index.execute("INSERT INTO version VALUES (?)", [_version(db)])
                _add(index, db, {}, searching.extents(db))
        except sqlite3.DatabaseError as error:
            raise RowenError(f"Could not write {home.search_index}: {error}.") from error


def _open(home: Home) -> sqlite3.Connection:
    return sqlite3.connect(f"{home.search_index.as_uri()}?mode=rw", LOCK_WAIT_SECONDS, uri=True)


@cache
def _source_version() -> str:
    return source_version(
        "recall/index.py", "recall/words.py", "register/searching.py", "text/similarity.py"
    )


def _version(db: Connection) -> str:
    return _source_version() + searching.stored_redaction(db)


def _indexed(index: sqlite3.Connection, db: Connection) -> dict[int, Extent] | None:
    """None if the index was made in another way, or before the text was redacted again."""
    if index.execute("SELECT version FROM version").fetchall() != [(_version(db),)]:
        return None
    rows = index.execute("SELECT id, stop, digest FROM transcripts")
    return {transcript: Extent(end, digest) for transcript, end, digest in rows}


def _extend(index: sqlite3.Connection, db: Connection) -> bool:
    """False if adding to the index would not make it right."""
    if (indexed := _indexed(index, db)) is None:
        return False
    stored = searching.extents(db)
    changed = {one: extent for one, extent in indexed.items() if stored.get(one) != extent}
    if changed and not searching.have_only_grown(db, changed):
        return False
    if due := {one: extent for one, extent in stored.items() if indexed.get(one) != extent}:
        _add(index, db, changed, due)
    return True


def _add(
    index: sqlite3.Connection, db: Connection, before: dict[int, Extent], due: dict[int, Extent]
) -> None:
    shapes = {one: bytearray(extent.end) for one, extent in due.items()}
    for one, extent in before.items():
        [(known,)] = index.execute("SELECT shapes FROM transcripts WHERE id = ?", [one])
        shapes[one][: extent.end] = known

    def rows() -> Iterator[tuple[int, str]]:
        vocabulary = Vocabulary()
        starts = {one: before[one].end if one in before else 0 for one in due}
        for key, kind, text in searching.texts_from(db, starts):
            shapes[key >> POSITION_BITS][key & POSITION_MASK] = shape_of(kind, len(text))
            yield key, vocabulary.terms_of(text)

    index.executemany("INSERT INTO postings (rowid, terms) VALUES (?, ?)", rows())
    index.executemany(
        "INSERT OR REPLACE INTO transcripts VALUES (?, ?, ?, ?)",
        ((one, *extent, shapes[one]) for one, extent in due.items()),
    )
    index.commit()
