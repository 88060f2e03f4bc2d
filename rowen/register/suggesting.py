"""The turns that suggestions are made from, and which projects have new ones."""

from collections.abc import Mapping, Sequence

from rowen.register.rows import column, grouped, insert
from rowen.register.store import Connection, literal
from rowen.register.transcripts import ONLY_SUGGESTS
from rowen.schemas.turns import PastTurn

# A project's suggestions come from this many of its latest turns, each cut to this length.
MAX_TURNS, TURN_CHARACTERS = 1500, 4000
MAX_QUOTES = 10
# The turns that the detectors have seen, or are kept from, and no model has read. Commands and
# answers follow a script.
UNREAD_TURNS = """
    typed_turns t SEMI JOIN (
        SELECT transcript_id, start_position, end_position FROM progress
        WHERE extractor = 'detector'
        UNION ALL SELECT transcript_id, 0, event_count FROM transcripts WHERE only_suggests) p
        ON p.transcript_id = t.transcript_id
        AND t.position >= p.start_position AND t.position < p.end_position
    WHERE coalesce(form, '') NOT IN ('command', 'answer')
      AND event_id NOT IN (SELECT event_id FROM read_turns WHERE version != '')
"""


def outdated_projects(db: Connection, version: str) -> dict[str, str]:
    """Those whose suggestions are of other turns or another version, each with its new digest."""
    rows = db.execute(
        f"""SELECT project, coalesce(fresh.digest, '')
            FROM (SELECT project, {literal(version)} || bit_xor(md5_number(event_id)) AS digest
                  FROM {UNREAD_TURNS} GROUP BY project) fresh
            FULL JOIN suggested_projects old USING (project)
            WHERE fresh.digest IS DISTINCT FROM old.digest ORDER BY project"""
    )
    return dict(rows.fetchall())


def mark_suggested(db: Connection, digests: Mapping[str, str]) -> None:
    db.execute(
        "DELETE FROM suggested_projects WHERE project IN (SELECT unnest(?::VARCHAR[]))",
        [list(digests)],
    )
    rows = ({"project": name, "digest": digest} for name, digest in digests.items() if digest)
    insert(db, "suggested_projects", rows)


def latest_turns(db: Connection, projects: Sequence[str]) -> dict[str, list[PastTurn]]:
    """By project, oldest first."""
    return grouped(
        db,
        PastTurn,
        f"""WITH latest AS (
                SELECT transcript_id, position, project, event_id, lineage_id
                FROM {UNREAD_TURNS} AND project IN (SELECT unnest(?::VARCHAR[]))
                QUALIFY row_number() OVER (PARTITION BY project ORDER BY occurred_at DESC, event_id)
                        <= {MAX_TURNS})
            SELECT project, event_id, session_id, lineage_id, occurred_at,
                   left(text, {TURN_CHARACTERS}) AS text,
                   event_id IN (SELECT arg_min(event_id, (occurred_at, position)) FROM typed_turns
                                GROUP BY project, lineage_id) AS is_opening,
                   event_id IN (SELECT event_id FROM stored_candidates WHERE origin = 'detector'
                                AND class = 'correction') AS is_correction
            FROM stored_events JOIN latest USING (transcript_id, position)
            WHERE kind = 'prompt' ORDER BY occurred_at, event_id""",
        [projects],
    )


def only_suggesting(db: Connection) -> set[str]:
    """The turns that may be anybody's."""
    return set(column(db, f"SELECT event_id FROM typed_turns WHERE {ONLY_SUGGESTS}"))


def settled_quotes(db: Connection, finding_ids: Sequence[str]) -> dict[str, list[str]]:
    """Each finding's first quotes, less those that a later look at similarity may take back."""
    rows = db.execute(
        f"""SELECT finding_id, list(quote ORDER BY occurred_at, event_id)[:{MAX_QUOTES}]
            FROM stored_candidates c JOIN stored_findings f ON f.id = c.finding_id
            WHERE finding_id IN (SELECT unnest(?::VARCHAR[]))
              AND (origin != 'similarity' OR starts_with(c.cause, 'asked:'))
            GROUP BY finding_id""",
        [finding_ids],
    )
    return dict(rows.fetchall())


def delete_unfiled_guesses(db: Connection) -> None:
    """Similarity's candidates wait for nothing: they are made afresh."""
    db.execute("DELETE FROM stored_candidates WHERE origin = 'similarity' AND finding_id IS NULL")
