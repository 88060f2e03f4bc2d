"""What a file held when Rowen last read or wrote it, which tells whose change a difference is.

Only digests are kept, so a baseline holds no text that would have to be forgotten.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from rowen.exchange.records import as_public, text_in
from rowen.privacy.leaks import LeakCheck
from rowen.register.rows import column
from rowen.register.store import Connection, literal
from rowen.schemas.exchange import Json, Record

DIGEST_CHARACTERS = 16
WORDING_FIELDS = ("title", "why", "how_to_apply")


class Mark(NamedTuple):
    """What an occurrence is known by."""

    place: str
    """Its session and compaction, which is all that the harness tells occurrences apart by."""
    event: str | None
    """Its event, if Rowen found it."""


class Seen(Struct):
    """One record, as it was."""

    fields: dict[str, str]
    other_fields: dict[str, str]
    occurrences: list[Mark]


class Baseline(Struct):
    files: str = ""
    records: dict[str, Seen] = {}
    """By the digest of the record's id."""


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[
        :DIGEST_CHARACTERS
    ]


def gist(value: object) -> str:
    """A digest that is the same for a repo's copy, which has lost home paths and quotes."""
    return digest(as_public(value))


def mark_of(occurrence: Json) -> Mark:
    place = digest([text_in(occurrence, "session_id"), text_in(occurrence, "compact_event_id")])
    event_key = text_in(occurrence, "event_key")
    return Mark(place, event_key and digest(event_key))


def baseline_of(texts: dict[Path, str], records: Iterable[Record], leaks: LeakCheck) -> Baseline:
    return Baseline(files_digest(texts, leaks), {digest(one.id): seen(one) for one in records})


def files_digest(texts: dict[Path, str], leaks: LeakCheck) -> str:
    """With other private tokens, the same text may give other findings."""
    return digest([list(texts.values()), sorted(leaks.tokens)])


def seen(record: Record) -> Seen:
    return Seen(
        {name: gist(getattr(record, name)) for name in ("class_", "status", *WORDING_FIELDS)},
        {name: gist(value) for name, value in record.other_fields.items()},
        list(map(mark_of, record.occurrences)),
    )


def load_baseline(db: Connection, project: str, path: Path) -> Baseline:
    stored = column(db, f"SELECT digests FROM baselines WHERE source = {source(project, path)}")
    return msgspec.json.decode(stored[0], type=Baseline) if stored else Baseline()


def save_baseline(db: Connection, project: str, path: Path, baseline: Baseline) -> None:
    db.execute(f"DELETE FROM baselines WHERE source = {source(project, path)}")
    db.execute(
        f"INSERT INTO baselines VALUES ({source(project, path)}, ?)",
        [msgspec.json.encode(baseline).decode()],
    )


def source(project: str, path: Path) -> str:
    return literal(digest([project, ascii(str(path.resolve()))]))
