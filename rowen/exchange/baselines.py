"""What a file held when Rowen last read or wrote it, which shows which side has changed since.

Only digests are kept, so a baseline holds no text that `rowen forget` would have to remove.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from rowen.exchange.records import as_public, text_field
from rowen.privacy.leaks import LeakCheck
from rowen.register.findings import read_baseline, replace_baseline
from rowen.register.store import Connection
from rowen.schemas.exchange import Json, Record

DIGEST_CHARACTERS = 16
READER_VERSION = 2
"""Raise it to have a managed harvest import an unchanged file again."""
WORDING_FIELDS = ("title", "why", "how_to_apply")
TRACKED_FIELDS = ("class_", "status", "tier", *WORDING_FIELDS)
"""A baseline from an earlier release has no `tier`."""


class OccurrenceRef(NamedTuple):
    place: str
    """A digest of its session and compaction. The goal harness knows it by these alone."""
    event: str | None
    """A digest of its event's key, if Rowen found it."""


class RecordDigests(Struct):
    fields: dict[str, str]
    other_fields: dict[str, str]
    occurrences: list[OccurrenceRef]


class Baseline(Struct):
    files: str = ""
    records: dict[str, RecordDigests] = {}
    """By the digest of the record's id."""


def digest(value: object) -> str:
    encoded = msgspec.json.encode(value, order="sorted")
    return hashlib.sha256(encoded).hexdigest()[:DIGEST_CHARACTERS]


def public_digest(value: object) -> str:
    """A digest that is the same for a repo's copy, which has lost home paths and quotes."""
    return digest(as_public(value))


def make_ref(occurrence: Json) -> OccurrenceRef:
    place = digest([text_field(occurrence, key) for key in ("session_id", "compact_event_id")])
    event_key = text_field(occurrence, "event_key")
    return OccurrenceRef(place, event_key and digest(event_key))


def make_baseline(texts: dict[Path, str], records: Iterable[Record], leaks: LeakCheck) -> Baseline:
    digests = {digest(record.id): digest_record(record) for record in records}
    return Baseline(files_digest(texts, leaks), digests)


def files_digest(texts: dict[Path, str], leaks: LeakCheck) -> str:
    """Covers the private tokens too, since they decide which blocks are imported."""
    return digest([READER_VERSION, list(texts.values()), sorted(leaks.tokens)])


def digest_record(record: Record) -> RecordDigests:
    return RecordDigests(
        {name: public_digest(getattr(record, name)) for name in TRACKED_FIELDS},
        {name: public_digest(value) for name, value in record.other_fields.items()},
        list(map(make_ref, record.occurrences)),
    )


def load_baseline(db: Connection, project: str, path: Path) -> Baseline:
    stored = read_baseline(db, _baseline_key(project, path))
    return msgspec.json.decode(stored, type=Baseline) if stored else Baseline()


def save_baseline(db: Connection, project: str, path: Path, baseline: Baseline) -> None:
    replace_baseline(db, _baseline_key(project, path), msgspec.json.encode(baseline).decode())


def _baseline_key(project: str, path: Path) -> str:
    return digest([project, ascii(str(path.resolve()))])
