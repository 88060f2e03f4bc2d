"""Replacing the events of transcripts that a new version of their reader has read from the top.

Both steps, and the storing of the fresh events between them, belong in one commit.
"""

from collections.abc import Mapping

from rowen.register.rows import column
from rowen.register.store import Connection

# An event that a person's decision rests on stays, whatever the reader now makes of it.
DECIDED_EVIDENCE = """
    SELECT event_id FROM stored_occurrences SEMI JOIN decided_findings USING (finding_id)
    WHERE event_id IS NOT NULL
"""


def take_out_events(db: Connection, first_positions: Mapping[int, int]) -> None:
    """Move these transcripts' events aside. Those before a first position cannot be read again."""
    db.execute(
        """CREATE TEMP TABLE reread AS
           SELECT unnest(?::INT[]) AS transcript_id, unnest(?::INT[]) AS first_position""",
        [list(first_positions), list(first_positions.values())],
    )
    db.execute(
        """CREATE TEMP TABLE old_events AS
           SELECT e.*, entry_id || ':' || block AS event_id, position < first_position AS is_lost
           FROM stored_events e JOIN reread USING (transcript_id);
           DELETE FROM stored_events WHERE transcript_id IN (SELECT transcript_id FROM reread)"""
    )


def put_back_events(db: Connection) -> dict[int, tuple[int, int, int]]:
    """Restore what must stay, number the events anew, and carry over the models' progress.

    Gives each transcript's count of events, its first position, and how many events are new.
    """
    db.execute(
        f"""CREATE TEMP TABLE not_read_again AS
            SELECT *, is_lost OR event_id IN ({DECIDED_EVIDENCE}) AS stays
            FROM old_events ANTI JOIN stored_events USING (entry_id, block);

            CREATE TEMP TABLE numbered AS
            SELECT transcript_id, entry_id, block, is_lost, row_number() OVER (
                       PARTITION BY transcript_id ORDER BY NOT is_lost, place, position
                   ) - 1 AS number
            FROM (SELECT transcript_id, entry_id, block, position, false AS is_lost,
                         max(byte_offset) OVER (PARTITION BY transcript_id ORDER BY position)
                             AS place
                  FROM stored_events SEMI JOIN reread USING (transcript_id)
                  UNION ALL
                  SELECT transcript_id, entry_id, block, position, is_lost,
                         if(is_lost, 0, byte_offset) FROM not_read_again WHERE stays);

            INSERT INTO stored_events BY NAME
            SELECT * EXCLUDE (event_id, is_lost, stays) FROM not_read_again WHERE stays;
            UPDATE stored_events e SET position = n.number FROM numbered n
            WHERE (e.entry_id, e.block) = (n.entry_id, n.block) AND e.position != n.number"""
    )
    _carry_over_progress(db)
    _follow_sessions(db)
    gone = column(db, "SELECT event_id FROM not_read_again WHERE NOT stays")
    is_gone = "event_id IN (SELECT unnest(?::VARCHAR[]))"
    db.execute(
        f"INSERT INTO outdated_findings SELECT finding_id FROM stored_occurrences WHERE {is_gone}",
        [gone],
    )
    for table in ("stored_occurrences", "stored_candidates", "failures", "read_turns"):
        db.execute(f"DELETE FROM {table} WHERE {is_gone}", [gone])
    rows = db.execute(
        """SELECT r.transcript_id, count(number), count(*) FILTER (n.is_lost),
                  count(number) - count(o.position)
           FROM reread r LEFT JOIN numbered n USING (transcript_id)
           LEFT JOIN old_events o USING (entry_id, block) GROUP BY ALL"""
    )
    return {
        transcript_id: (count, first, new) for transcript_id, count, first, new in rows.fetchall()
    }


def _follow_sessions(db: Connection) -> None:
    """What cites an event goes with it to another session, where `forget` will look for it."""
    for table in ("stored_occurrences", "stored_candidates"):
        db.execute(
            f"""UPDATE {table} c SET session_id = e.session_id
                FROM old_events o JOIN stored_events e USING (entry_id, block)
                WHERE c.event_id = o.event_id AND e.session_id != o.session_id"""
        )


def _carry_over_progress(db: Connection) -> None:
    """What a model has read stays read. The detectors cost nothing, so they start again."""
    db.execute(
        """CREATE TEMP TABLE carried AS
           SELECT transcript_id, extractor, min(number) AS start_position,
                  max(number) + 1 AS end_position, state
           FROM (SELECT n.transcript_id, extractor, state, number, number - row_number() OVER (
                            PARTITION BY n.transcript_id, extractor, state ORDER BY number) AS run
                 FROM numbered n JOIN old_events o USING (entry_id, block)
                 JOIN progress p ON p.transcript_id = o.transcript_id AND extractor != 'detector'
                      AND o.position >= p.start_position AND o.position < p.end_position)
           GROUP BY transcript_id, extractor, state, run;
           DELETE FROM progress WHERE transcript_id IN (SELECT transcript_id FROM reread);
           INSERT INTO progress BY NAME SELECT * FROM carried;

           UPDATE inherited i SET event_count = (
               SELECT coalesce(max(number) + 1, 0)
               FROM numbered n JOIN old_events o USING (entry_id, block)
               WHERE n.transcript_id = i.transcript_id AND o.position < i.event_count)
           WHERE transcript_id IN (SELECT transcript_id FROM reread)"""
    )
