"""Reading people's turns for the teaching pass, and the ledger of those that it has read."""

from collections.abc import Sequence
from datetime import datetime

from rowen.register.findings import LISTED
from rowen.register.rows import insert, records
from rowen.register.store import Connection
from rowen.schemas.turns import PendingTurn, TypedTurn

SET_ASIDE = ""
# What the goal harness had harvested before Rowen came is left for a backfill.
PENDING = """
    SELECT event_id, project, transcript_id, position, strlen(text) AS size_bytes
    FROM typed_turns LEFT JOIN read_turns USING (event_id) LEFT JOIN inherited USING (transcript_id)
    WHERE if($1::TIMESTAMP IS NULL, version IS NULL AND position >= coalesce(event_count, 0),
             occurred_at >= $1 AND version IS DISTINCT FROM $2)
    ORDER BY occurred_at, transcript_id, position
"""
WITH_CONTEXT = f"""
    WITH turns AS MATERIALIZED (FROM typed_turns WHERE event_id {LISTED}), acts AS (
        SELECT transcript_id, session_id, position,
               if(kind = 'reply', text, tool || ' ' || text) AS before
        FROM stored_events WHERE kind IN ('reply', 'tool_call') AND subagent_id IS NULL
             AND transcript_id IN (SELECT transcript_id FROM turns)
    )
    SELECT t.*, a.before FROM turns t
    ASOF LEFT JOIN acts a ON a.transcript_id = t.transcript_id AND a.session_id = t.session_id
                          AND a.position < t.position
    ORDER BY t.occurred_at, t.transcript_id, t.position
"""
UNASSIGNED = """
    SELECT t.* FROM typed_turns t JOIN read_turns USING (event_id)
    WHERE project = ? AND version != '' AND event_id NOT IN (SELECT key FROM stored_occurrences)
    ORDER BY occurred_at DESC, event_id LIMIT ?
"""


def pending_turns(db: Connection, since: datetime | None, version: str) -> list[PendingTurn]:
    """Oldest first. A backfill takes again those that another model or prompt has read."""
    return records(db, PendingTurn, PENDING, [since, version])


def load_turns(db: Connection, event_ids: Sequence[str]) -> list[TypedTurn]:
    return records(db, TypedTurn, WITH_CONTEXT, [event_ids])


def unassigned_turns(db: Connection, project: str, limit: int) -> list[TypedTurn]:
    """The latest turns that have been read, and are evidence of nothing."""
    return records(db, TypedTurn, UNASSIGNED, [project, limit])


def mark_read(db: Connection, event_ids: Sequence[str], version: str) -> None:
    mark_unread(db, event_ids)
    insert(db, "read_turns", ({"event_id": id_, "version": version} for id_ in event_ids))


def mark_unread(db: Connection, event_ids: Sequence[str]) -> None:
    db.execute(f"DELETE FROM read_turns WHERE event_id {LISTED}", [event_ids])


def taught_turns(db: Connection, finding_ids: Sequence[str]) -> dict[str, str]:
    """The text of the turns that each of these findings rests on, if it is a lesson."""
    query = f"""SELECT finding_id, string_agg(coalesce(text, quote), ' ')
                FROM stored_candidates LEFT JOIN events USING (event_id)
                WHERE class IN ('correction', 'instruction') AND finding_id {LISTED} GROUP BY 1"""
    return dict(db.execute(query, [finding_ids]).fetchall())


def refile_candidates(db: Connection, event_id: str, finding_id: str) -> None:
    """Let whatever else was made of a turn follow its occurrence to another finding."""
    db.execute(
        """UPDATE stored_candidates SET finding_id = ?
           WHERE event_id = ? AND finding_id IS NOT NULL AND class != 'compact-delta'""",
        [finding_id, event_id],
    )


def mark_as_noise(db: Connection, finding_id: str) -> None:
    """So that no later harvest opens a finding on the same evidence."""
    db.execute(
        "UPDATE stored_candidates SET outcome = 'noise', finding_id = NULL WHERE finding_id = ?",
        [finding_id],
    )
