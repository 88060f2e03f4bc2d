"""The ledger of which events each extractor has finished with.

Backfills and budgets leave holes, so it holds ranges. A watermark is derived from them.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from rowen.register.rows import column, insert
from rowen.register.store import Connection, literal
from rowen.schemas.events import StoredEvent
from rowen.schemas.ranges import Extractor, Ranges, merged, without

State = Literal["done", "set-aside"]


def event_ranges(events: Iterable[StoredEvent]) -> Ranges:
    found: Ranges = defaultdict(list)
    for event in events:
        ranges = found[event.transcript_id]
        extends_last = ranges and ranges[-1][1] == event.position
        ranges.append((ranges.pop()[0] if extends_last else event.position, event.position + 1))
    return dict(found)


def load_ranges(db: Connection, extractor: Extractor, state: State | None = None) -> Ranges:
    found: Ranges = defaultdict(list)
    for transcript_id, start, end, its_state in db.execute(
        f"""SELECT transcript_id, start_position, end_position, state FROM progress
            WHERE extractor = '{extractor}'"""
    ).fetchall():
        if state in (None, its_state):
            found[transcript_id].append((start, end))
    return found


def unfinished(db: Connection, extractor: Extractor, event_counts: Mapping[int, int]) -> Ranges:
    finished = load_ranges(db, extractor)
    return {
        transcript_id: left
        for transcript_id, count in event_counts.items()
        if (left := without([(0, count)], finished[transcript_id]))
    }


def mark(db: Connection, extractor: Extractor, ranges: Ranges, state: State = "done") -> None:
    """Record ranges as done or set aside. What is done stays done."""
    if not ranges:
        return
    stored = {name: load_ranges(db, extractor, name) for name in ("done", "set-aside")}
    rows = []
    for transcript_id, added in ranges.items():
        stored[state][transcript_id] += added
        done = merged(stored["done"][transcript_id])
        set_aside = without(stored["set-aside"][transcript_id], done)
        rows += [
            {
                "transcript_id": transcript_id,
                "extractor": extractor,
                "start_position": start,
                "end_position": end,
                "state": name,
            }
            for name, kept in (("done", done), ("set-aside", set_aside))
            for start, end in kept
        ]
    db.execute(
        "DELETE FROM progress WHERE extractor = ? AND transcript_id IN (SELECT unnest(?::INT[]))",
        [extractor, list(ranges)],
    )
    insert(db, "progress", rows)


def outdated_transcripts(db: Connection, detector_version: str) -> set[int]:
    """Those whose progress was made by other detectors, and so counts for nothing."""
    is_other = f"detector_version != {literal(detector_version)}"
    return set(column(db, f"SELECT transcript_id FROM transcripts WHERE {is_other}"))


def mark_detected(db: Connection, ranges: Ranges, detector_version: str) -> None:
    if outdated := list(outdated_transcripts(db, detector_version) & ranges.keys()):
        is_outdated = "transcript_id IN (SELECT unnest(?::INT[]))"
        db.execute(
            f"DELETE FROM progress WHERE extractor = 'detector' AND {is_outdated}", [outdated]
        )
        db.execute(
            f"UPDATE transcripts SET detector_version = ? WHERE {is_outdated}",
            [detector_version, outdated],
        )
    mark(db, "detector", ranges)


def ranges_since(db: Connection, moment: datetime) -> Ranges:
    """Every event from a time on, whatever the ledger says."""
    return _ranges_where(db, "occurred_at >= ?", moment)


def ranges_of_sessions(db: Connection, session_ids: Sequence[str]) -> Ranges:
    return _ranges_where(db, "session_id IN (SELECT unnest(?::VARCHAR[]))", session_ids)


def _ranges_where(db: Connection, condition: str, value: object) -> Ranges:
    found: Ranges = defaultdict(list)
    for transcript_id, start, end in db.execute(
        f"""SELECT transcript_id, min(position), max(position) + 1 FROM (
               SELECT transcript_id, position, position
                      - row_number() OVER (PARTITION BY transcript_id ORDER BY position) AS run
               FROM stored_events WHERE {condition}
           ) GROUP BY transcript_id, run ORDER BY ALL""",
        [value],
    ).fetchall():
        found[transcript_id].append((start, end))
    return dict(found)


class Compaction(NamedTuple):
    transcript_id: int
    position: int
    occurred_at: datetime
    has_later_turn: bool
    modified_ns: int
    """When its transcript last changed."""


def load_compactions(db: Connection) -> list[Compaction]:
    rows = db.execute(
        """SELECT transcript_id, position, occurred_at, coalesce(last_turn, 0) > position,
                  modified_ns
           FROM stored_events JOIN transcripts USING (transcript_id)
           LEFT JOIN (SELECT transcript_id, max(position) AS last_turn FROM stored_events
                      WHERE kind IN ('prompt', 'notice', 'reply') GROUP BY ALL)
                USING (transcript_id)
           WHERE kind = 'compaction' ORDER BY ALL"""
    )
    return [Compaction(*row) for row in rows.fetchall()]


def count_failure(db: Connection, run_id: str, step: str, event_id: str, reason: str) -> int:
    """Note that the work which starts at an event failed; return in how many runs in a row."""
    earlier = db.execute(
        "DELETE FROM failures WHERE step = ? AND event_id = ? RETURNING runs, run_id",
        [step, event_id],
    )
    runs: int = sum(count - (last == run_id) for count, last in earlier.fetchall()) + 1
    db.execute(
        "INSERT INTO failures VALUES (?, ?, ?, ?, ?)", [step, event_id, runs, reason, run_id]
    )
    return runs


def clear_failures(db: Connection, step: str, event_ids: list[str]) -> None:
    db.execute(
        "DELETE FROM failures WHERE step = ? AND event_id IN (SELECT unnest(?::VARCHAR[]))",
        [step, event_ids],
    )
