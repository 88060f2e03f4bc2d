"""Storing candidates, and what became of each."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from rowen.register.rows import Row, insert, select
from rowen.register.store import Connection
from rowen.schemas.findings import Candidate, Wording

# One extractor gives one candidate of a class for an event, or for a lost instruction and its
# compaction.
IDENTITY = """[event_id, origin, class, if(class = 'compact-delta', compact_event_id, '')]"""


def identity(candidate: Candidate) -> list[str | None]:
    about = candidate.compact_event_id if candidate.class_ == "compact-delta" else ""
    return [candidate.event_id, candidate.origin, candidate.class_, about]


def as_row(record: Any) -> Row:
    """A candidate's or a finding's columns."""
    row = dict(zip(record.__struct_encode_fields__, msgspec.structs.astuple(record), strict=True))
    wording = row.pop("wording")
    return row | msgspec.structs.asdict(wording)


def with_wording(row: Row) -> Row:
    return row | {"wording": {name: row[name] for name in Wording.__struct_fields__}}


def load_candidates(
    db: Connection, condition: str, parameters: Sequence[object] | None = None
) -> list[tuple[str, Candidate]]:
    """The candidates that meet a SQL condition, each with its project, oldest first."""
    rows = select(
        db,
        f"SELECT * FROM candidates WHERE {condition} ORDER BY occurred_at, {IDENTITY}",
        parameters,
    )
    return [(row["project"], msgspec.convert(with_wording(row), Candidate)) for row in rows]


def add_candidates(
    db: Connection, candidates: Iterable[Candidate], replacing: Sequence[str] = ()
) -> list[Candidate]:
    """Store the candidates that are new, or whose stored outcome is one of `replacing`."""
    # A candidate that passed its checks is preferred to its twin that did not.
    ordered = sorted(candidates, key=lambda candidate: candidate.outcome is not None)
    settled = db.execute(
        f"""SELECT {IDENTITY} FROM stored_candidates WHERE event_id IN (SELECT unnest(?::VARCHAR[]))
            AND NOT list_contains(?::VARCHAR[], coalesce(outcome, ''))""",
        [[candidate.event_id for candidate in ordered], list(replacing)],
    ).fetchall()
    seen = {tuple(key) for (key,) in settled}
    added = []
    for candidate in ordered:
        if (key := tuple(identity(candidate))) not in seen:
            seen.add(key)
            added.append(candidate)
    save_candidates(db, added)
    return added


def save_candidates(db: Connection, candidates: Sequence[Candidate]) -> None:
    if candidates:
        db.execute(
            f"""DELETE FROM stored_candidates
                WHERE {IDENTITY} IN (SELECT unnest(?::JSON::VARCHAR[][]))""",
            [msgspec.json.encode([identity(candidate) for candidate in candidates]).decode()],
        )
        insert(db, "stored_candidates", map(as_row, candidates))
