"""The ledger of which events each extractor has finished with.

Backfills and budgets leave holes, so it holds ranges. A watermark is derived from them.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal

from rowen.register.rows import column, insert
from rowen.register.store import Connection
from rowen.schemas.events import StoredEvent
from rowen.schemas.ranges import Range, merged, without

# A compaction is read under "summary" if its session went idle with no later turn, and under
# "compaction" once there is one.
Extractor = Literal["detector", "model", "compaction", "summary"]
State = Literal["done", "set-aside"]
Ranges = dict[int, list[Range]]
"""Ranges of event positions, by transcript id."""

RUNS_BEFORE_SETTING_ASIDE = 3


def ranges_of(events: Iterable[StoredEvent]) -> Ranges:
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


def has_failed_too_often(db: Connection, step: str, event_id: str, reason: str) -> bool:
    """Count one more run in which the work that starts at this event failed."""
    earlier = column(
        db, "DELETE FROM failures WHERE step = ? AND event_id = ? RETURNING runs", [step, event_id]
    )
    runs = sum(earlier) + 1
    db.execute("INSERT INTO failures VALUES (?, ?, ?, ?)", [step, event_id, runs, reason])
    return bool(runs >= RUNS_BEFORE_SETTING_ASIDE)


def clear_failures(db: Connection, step: str, event_ids: list[str]) -> None:
    db.execute(
        "DELETE FROM failures WHERE step = ? AND event_id IN (SELECT unnest(?::VARCHAR[]))",
        [step, event_ids],
    )
