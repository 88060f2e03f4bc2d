"""What the register keeps about the goal harness: sessions' goals, and inherited watermarks."""

from collections.abc import Iterable
from typing import NamedTuple, get_args

from rowen.register.progress import mark, unfinished
from rowen.register.rows import column
from rowen.register.store import Connection
from rowen.schemas.ranges import Extractor


class Stamp(NamedTuple):
    """A marked session belongs to its repo, wherever in the workspace it was started."""

    session_id: str
    goal_id: str | None
    goal_prompt: str | None
    directory: str
    identity: str


def unstamped(db: Connection, stamps: Iterable[Stamp]) -> list[Stamp]:
    rows = db.execute(f"SELECT {', '.join(Stamp._fields)} FROM sessions").fetchall()
    stored = {row[0]: Stamp(*row) for row in rows}
    return [stamp for stamp in stamps if stored.get(stamp.session_id, stamp) != stamp]


def stamp(db: Connection, stamps: Iterable[Stamp]) -> None:
    for new in unstamped(db, stamps):
        # A session can be armed again; what it did for its earlier goal stays with that one.
        db.execute(
            """UPDATE stored_occurrences o SET goal_id = s.goal_id, goal_prompt = s.goal_prompt
               FROM sessions s WHERE s.session_id = o.session_id AND s.session_id = ?
               AND o.goal_id IS NULL AND s.goal_id != ?""",
            [new.session_id, new.goal_id],
        )
        db.execute(
            """UPDATE sessions SET goal_id = $2, goal_prompt = $3, directory = $4, identity = $5
               WHERE session_id = $1""",
            new,
        )


def never_inherited(db: Connection, paths: Iterable[str]) -> list[int]:
    """The ids of those of these transcripts whose harness watermark has not been looked at."""
    return column(
        db,
        """SELECT transcript_id FROM transcripts ANTI JOIN inherited USING (transcript_id)
           WHERE path IN (SELECT unnest(?::VARCHAR[]))""",
        [list(paths)],
    )


def inherit(db: Connection, transcript_id: int, byte_offset: int) -> None:
    """Mark the events before a watermark as done, since the harness has had them."""
    # A watermark past the end belongs to a file that has since been truncated.
    [events] = column(
        db,
        """SELECT coalesce(max(position) + 1, 0) FROM stored_events
           JOIN transcripts USING (transcript_id)
           WHERE transcript_id = $1 AND byte_offset < $2 AND $2 <= size_bytes""",
        [transcript_id, byte_offset],
    )
    db.execute("INSERT INTO inherited VALUES (?, ?)", [transcript_id, events])
    for extractor in get_args(Extractor):
        mark(db, extractor, {transcript_id: [(0, events)]})


def count_own_events(db: Connection, path: str) -> int:
    """How many of a transcript's events Rowen, and not the harness, was the first to harvest."""
    [count] = column(
        db,
        """SELECT coalesce(sum(t.event_count - coalesce(i.event_count, 0)), 0)
           FROM transcripts t LEFT JOIN inherited i USING (transcript_id) WHERE path = ?""",
        [path],
    )
    return int(count)


def inherited_counts(db: Connection) -> dict[int, int]:
    """How many of each transcript's first events the harness had harvested."""
    return dict(db.execute("SELECT transcript_id, event_count FROM inherited").fetchall())


def watermark_bytes(db: Connection, path: str, extractor: Extractor) -> int | None:
    """The offset before which every event is finished with; None for an unknown file."""
    known = db.execute(
        "SELECT transcript_id, event_count, read_bytes FROM transcripts WHERE path = ?", [path]
    ).fetchone()
    if not known:
        return None
    transcript_id, events, read_bytes = known
    left = unfinished(db, extractor, {transcript_id: events}).get(transcript_id)
    [offset] = column(
        db,
        """SELECT coalesce(min(byte_offset), $3) FROM stored_events
           WHERE transcript_id = $1 AND position >= $2""",
        [transcript_id, left[0][0] if left else events, read_bytes],
    )
    return int(offset)
