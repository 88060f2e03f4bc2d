"""Storing candidates, and what became of each."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from rowen.register.rows import Row, column, insert_table, select
from rowen.register.store import Connection, literal
from rowen.schemas.contracts import checked_table
from rowen.schemas.findings import Candidate, Origin, Wording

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
        delete_candidates(db, candidates)
        rows = (as_row(one) | {"identity": repr(identity(one))} for one in candidates)
        table = checked_table("candidates", rows).drop_columns("identity")
        insert_table(db, "stored_candidates", table)


def delete_candidates(db: Connection, candidates: Sequence[Candidate]) -> None:
    db.execute(
        f"""DELETE FROM stored_candidates
            WHERE {IDENTITY} IN (SELECT unnest(?::JSON::VARCHAR[][]))""",
        [msgspec.json.encode([identity(candidate) for candidate in candidates]).decode()],
    )


def candidates_citing(db: Connection, event_ids: Sequence[str]) -> list[Candidate]:
    condition = "event_id IN (SELECT unnest(?::VARCHAR[]))"
    return [candidate for _, candidate in load_candidates(db, condition, [event_ids])]


def untaught_by_model(db: Connection) -> list[Candidate]:
    """A model's candidates that cite a turn which has since been taken back, or was not typed."""
    condition = """origin = 'model' AND (finding_id IS NOT NULL OR outcome IS NULL
                                         OR outcome = 'waiting')
        AND event_id IN (SELECT entry_id || ':' || block FROM stored_events
                         WHERE kind IN ('prompt', 'notice') AND form IS DISTINCT FROM 'handover'
                         EXCEPT SELECT event_id FROM typed_turns)"""
    return [candidate for _, candidate in load_candidates(db, condition)]


def candidates_filed_under(db: Connection, finding_ids: Sequence[str]) -> list[Candidate]:
    condition = "finding_id IN (SELECT unnest(?::VARCHAR[]))"
    return [candidate for _, candidate in load_candidates(db, condition, [finding_ids])]


def undecided_transcripts(db: Connection, origin: Origin) -> list[tuple[str, int]]:
    """The sessions that have candidates with no outcome yet, with each of their transcripts."""
    return db.execute(
        f"""SELECT DISTINCT session_id, transcript_id FROM stored_events WHERE session_id IN (
                SELECT session_id FROM stored_candidates
                WHERE outcome IS NULL AND origin = {literal(origin)})"""
    ).fetchall()


def undecided_by_model(db: Connection, session_ids: Sequence[str]) -> list[tuple[str, Candidate]]:
    condition = (
        "origin = 'model' AND outcome IS NULL AND session_id IN (SELECT unnest(?::VARCHAR[]))"
    )
    return load_candidates(db, condition, [session_ids])


def count_undecided_by_model(db: Connection) -> int:
    query = "SELECT count(*) FROM stored_candidates WHERE origin = 'model' AND outcome IS NULL"
    return int(column(db, query)[0])


def ungrouped_by_detectors(db: Connection) -> list[tuple[str, Candidate]]:
    """The detectors' new candidates, and those that wait with the same cause."""
    return load_candidates(
        db,
        """origin = 'detector' AND coalesce(outcome, 'waiting') = 'waiting'
           AND (project, cause) IN (SELECT project, cause FROM candidates
                                    WHERE origin = 'detector' AND outcome IS NULL)""",
    )


def undecided_by_similarity(db: Connection) -> list[tuple[str, Candidate]]:
    """Those that alone give an occurrence, to a finding that no person has had a say on."""
    return load_candidates(
        db,
        """origin = 'similarity' AND finding_id IS NOT NULL
           AND finding_id NOT IN (SELECT finding_id FROM decided_findings)
           AND event_id NOT IN (SELECT event_id FROM stored_candidates WHERE origin != 'similarity'
                                AND class != 'compact-delta' AND finding_id IS NOT NULL)""",
    )


def called_noise_by_model(db: Connection) -> list[tuple[str, str]]:
    """The event and class of each."""
    return db.execute(
        "SELECT event_id, class FROM stored_candidates WHERE origin = 'model' AND outcome = 'noise'"
    ).fetchall()


def filed_causes(db: Connection) -> list[tuple[str, str, str, str]]:
    """Each project, class and cause of the detectors, with the first finding that it went to."""
    return db.execute(
        """SELECT project, class, cause, arg_min(finding_id, occurred_at) FROM candidates
           WHERE origin = 'detector' AND finding_id IS NOT NULL GROUP BY ALL"""
    ).fetchall()
