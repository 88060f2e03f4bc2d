"""The stored events and candidates that a run still has to work on."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from rowen.home.settings import Projects
from rowen.projects import aliased, is_excluded
from rowen.register.progress import Extractor, Ranges, load_ranges, unfinished
from rowen.register.store import Connection
from rowen.schemas.ranges import holds
from rowen.tasks.harvest.discover import is_within
from rowen.tasks.harvest.folders import idle_before_ns


@dataclass(frozen=True)
class Reach:
    """What a run's paths, `--project` and `--since` leave it to work on."""

    roots: list[str]
    project: str | None
    since: datetime | None
    config: Projects

    def admits(self, directory: str, identity: str) -> bool:
        is_wanted = self.project in (None, aliased(directory, identity, self.config))
        return is_wanted and not is_excluded(directory, identity, self.config)

    def event_counts(self, db: Connection) -> dict[int, int]:
        """How many events each transcript within reach has."""
        admits = cache(self.admits)
        rows = db.execute(
            """SELECT transcript_id, event_count, path, [session_id, parse_filename(path)],
                      directory, identity
               FROM transcripts JOIN sessions USING (session_id)"""
        ).fetchall()
        # Events stay with the path where they were first read, so a moved file stands for that one.
        named = {tuple(file) for _, _, path, file, *_ in rows if is_within(path, self.roots)}
        return {
            transcript_id: events
            for transcript_id, events, _, file, directory, identity in rows
            if (not self.roots or tuple(file) in named) and admits(directory, identity)
        }


def pending_events(db: Connection, reach: Reach, extractor: Extractor) -> Ranges:
    """A backfill takes every event from its time on, whatever the ledger says."""
    counts = reach.event_counts(db)
    if not reach.since:
        return unfinished(db, extractor, counts)
    pending: Ranges = defaultdict(list)
    for transcript_id, start, end in db.execute(
        """SELECT transcript_id, min(position), max(position) + 1 FROM (
               SELECT transcript_id, position, position
                      - row_number() OVER (PARTITION BY transcript_id ORDER BY position) AS run
               FROM stored_events WHERE occurred_at >= ?
           ) GROUP BY transcript_id, run""",
        [reach.since],
    ).fetchall():
        if transcript_id in counts:
            pending[transcript_id].append((start, end))
    return dict(pending)


def pending_compactions(db: Connection, reach: Reach) -> dict[tuple[int, int], Extractor]:
    """The compactions that are ready for their own chunk, by transcript id and position."""
    counts = reach.event_counts(db)
    finished = {name: load_ranges(db, name) for name in ("compaction", "summary")}
    idle_ns = idle_before_ns()
    pending: dict[tuple[int, int], Extractor] = {}
    for transcript_id, position, occurred_at, last_turn, modified_ns in db.execute(
        """SELECT transcript_id, position, occurred_at, last_turn, modified_ns FROM stored_events
           JOIN transcripts USING (transcript_id)
           LEFT JOIN (SELECT transcript_id, max(position) AS last_turn FROM stored_events
                      WHERE kind IN ('prompt', 'reply') GROUP BY ALL) USING (transcript_id)
           WHERE kind = 'compaction'"""
    ).fetchall():
        has_later_turn = (last_turn or 0) > position
        extractor: Extractor = "compaction" if has_later_turn else "summary"
        if reach.since:
            is_due = occurred_at >= reach.since
        else:
            is_due = not holds(finished[extractor][transcript_id], position)
        if transcript_id in counts and is_due and (has_later_turn or modified_ns < idle_ns):
            pending[transcript_id, position] = extractor
    return pending


def unconsolidated(db: Connection, reach: Reach, origin: str) -> list[str]:
    """The sessions within reach that have candidates with no outcome yet."""
    counts = reach.event_counts(db)
    rows = db.execute(
        f"""SELECT DISTINCT session_id, transcript_id FROM stored_events WHERE session_id IN (
                SELECT session_id FROM stored_candidates
                WHERE outcome IS NULL AND origin = '{origin}')"""
    ).fetchall()
    return sorted({session_id for session_id, transcript_id in rows if transcript_id in counts})
