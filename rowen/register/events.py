"""Storing events, once each."""

from rowen.register.copies import NOT_COPIED
from rowen.register.forgetting import NOT_FORGOTTEN
from rowen.register.rows import column
from rowen.register.sessions import join_lineages
from rowen.register.store import Connection
from rowen.schemas.contracts import require
from rowen.schemas.events import Event

COLUMNS = ", ".join(Event.__struct_fields__)
# A transcript that is read again has the first claim to the events that it had before.
FORMER_OWNERS = """
    UNION ALL SELECT entry_id, block, arrival, session_id, arrival - (1::BIGINT << 40)
    FROM incoming SEMI JOIN old_events USING (transcript_id, entry_id, block)
"""


def store_events(
    db: Connection, incoming: object, places: object, is_rereading: bool = False
) -> dict[int, int]:
    """Add the events that no transcript has given before; return how many, by transcript.

    The two tables are Arrow's. `incoming` has an `Event`'s columns, `transcript_id`, and
    `arrival`, its order. `places` has a row for each session of each transcript: `transcript_id`,
    `session_id`, `agent`, `directory`, `identity`, `project`, the transcript's `event_count`,
    and `is_recorded`: whether the transcript itself gave the identity.
    """
    db.register("arrived", incoming)
    db.register("places", places)
    # The texts are left in Arrow until the one statement that stores them.
    db.execute(
        f"""CREATE OR REPLACE TEMP TABLE incoming AS
            SELECT arrival, transcript_id, entry_id, block, session_id, occurred_at
            FROM arrived i JOIN places p USING (transcript_id, session_id)
            WHERE {NOT_FORGOTTEN} AND {NOT_COPIED}"""
    )
    _add_sessions(db)
    db.execute(
        f"""CREATE OR REPLACE TEMP TABLE owners AS
           SELECT entry_id, block, arg_min(arrival, claim) AS arrival,
                  arg_min(session_id, claim) AS owner
           FROM (SELECT entry_id, block, arrival, session_id, arrival AS claim FROM incoming
                 UNION ALL SELECT entry_id, block, -1, session_id, -(1::BIGINT << 41)
                 FROM stored_events WHERE entry_id IN (SELECT entry_id FROM incoming)
                 {FORMER_OWNERS if is_rereading else ""})
           GROUP BY entry_id, block;
           CREATE OR REPLACE TEMP TABLE new_events AS
           SELECT arrival, transcript_id, event_count - 1
                  + row_number() OVER (PARTITION BY transcript_id ORDER BY arrival) AS position
           FROM incoming JOIN places USING (transcript_id, session_id)
           SEMI JOIN owners USING (arrival)"""
    )
    keys = db.sql("SELECT entry_id, block FROM incoming SEMI JOIN new_events USING (arrival)")
    require("event keys", keys.to_arrow_table())
    db.execute(
        f"""INSERT INTO stored_events (transcript_id, position, {COLUMNS})
            SELECT n.transcript_id, position, {COLUMNS}
            FROM arrived JOIN new_events n USING (arrival) ORDER BY arrival"""
    )
    sharing = db.execute(
        """SELECT DISTINCT session_id, owner FROM incoming JOIN owners USING (entry_id, block)
           WHERE session_id != owner"""
    )
    join_lineages(db, sharing.fetchall())
    return dict(db.execute("SELECT transcript_id, count(*) FROM new_events GROUP BY 1").fetchall())


def first_position_still_there(db: Connection, transcript_id: int) -> int:
    """After `store_events` of a rewritten file: the position after the last event that it lost."""
    [position] = column(
        db,
        """SELECT coalesce(max(position) + 1, 0) FROM stored_events
           ANTI JOIN incoming USING (transcript_id, entry_id, block) WHERE transcript_id = ?""",
        [transcript_id],
    )
    return int(position)


def _add_sessions(db: Connection) -> None:
    db.execute(
        """MERGE INTO sessions s
           USING (
               SELECT * FROM (
                   SELECT session_id, arg_min(transcript_id, arrival) AS transcript_id,
                          min(occurred_at) AS started_at, max(occurred_at) AS ended_at
                   FROM incoming GROUP BY ALL
               ) JOIN places USING (transcript_id, session_id)
           ) i ON s.session_id = i.session_id
           WHEN MATCHED THEN UPDATE SET started_at = least(s.started_at, i.started_at),
                                        ended_at = greatest(s.ended_at, i.ended_at),
               identity = if(i.is_recorded AND i.directory = s.directory, i.identity, s.identity)
           WHEN NOT MATCHED THEN
               INSERT (session_id, lineage_id, project, agent, directory, identity,
                       started_at, ended_at)
               VALUES (i.session_id, i.session_id, i.project, i.agent, i.directory, i.identity,
                       i.started_at, i.ended_at)"""
    )


def tool_output(db: Connection, event_ids: list[str]) -> list[str]:
    """The texts of those of these events that a tool wrote."""
    return column(
        db,
        """SELECT text FROM events WHERE kind IN ('tool_result', 'tool_error')
           AND event_id IN (SELECT unnest(?::VARCHAR[]))""",
        [event_ids],
    )


def surroundings(db: Connection, event_ids: list[str]) -> dict[str, list[Event]]:
    """Each of these events among the dozen on either side of it in its thread, in order."""
    rows = db.execute(
        f"""WITH cited AS (SELECT event_id, transcript_id, session_id, subagent_id,
                                  unnest(range(position - 12, position + 13)) AS position
                           FROM events WHERE event_id IN (SELECT unnest(?::VARCHAR[])))
            SELECT event_id, {", ".join(f"e.{name}" for name in Event.__struct_fields__)}
            FROM cited JOIN stored_events e USING (transcript_id, session_id, position)
            WHERE e.subagent_id IS NOT DISTINCT FROM cited.subagent_id ORDER BY position""",
        [event_ids],
    )
    nearby: dict[str, list[Event]] = {}
    for event_id, *fields in rows.fetchall():
        nearby.setdefault(event_id, []).append(Event(*fields))
    return nearby
