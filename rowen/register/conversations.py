"""Threads of turns, and the sessions and events that an id may name.

Text is costly to decompress, so turns are numbered without it, in the transcripts concerned only.
Values are literals: they prune row groups, and binding one would import NumPy.
"""

from collections.abc import Iterable

from rowen.register.reports import DROPPED
from rowen.register.rows import as_record, column, records, select
from rowen.register.store import Connection, literal
from rowen.schemas.conversation import Conversation, Found, Scene, Subagent, Turn

IS_TURN = """kind != 'thinking' AND form IS DISTINCT FROM 'rewind'
             AND (kind != 'tool_result' OR form IS NOT NULL)"""
EVENT_ID = "entry_id || ':' || block"
TAKEN_BACK = """SELECT unnest(json_extract_string(detail, '$.taken_back[*]'))
                FROM {events} WHERE form = 'rewind'"""
# `{wanted}` picks from `numbered` the turns to load.
TURNS = f"""
    WITH own AS MATERIALIZED (
        SELECT {EVENT_ID} AS event_id, entry_id, transcript_id, position, session_id, subagent_id,
               kind, tool, form, occurred_at, call_id, compact_event_id, detail, directory
        FROM stored_events WHERE transcript_id IN {{transcripts}} AND session_id IN {{sessions}}),
    numbered AS (
        SELECT *, row_number() OVER (PARTITION BY session_id, subagent_id
                                     ORDER BY begun_at, transcript_id, position) - 1 AS "offset"
        FROM own JOIN (SELECT transcript_id, min(occurred_at) AS begun_at FROM own GROUP BY ALL)
        USING (transcript_id) WHERE {IS_TURN}),
    wanted AS MATERIALIZED ({{wanted}}),
    texts AS MATERIALIZED (
        SELECT event_id, text FROM stored_events JOIN (
            SELECT event_id, transcript_id, position FROM own
            WHERE event_id IN (SELECT event_id FROM wanted UNION SELECT call_id FROM wanted)
        ) USING (transcript_id, position) WHERE transcript_id IN {{transcripts}})
    SELECT w.*, said.text, called.text AS call,
           if(kind = 'compaction', coalesce(quotes, []), []) AS dropped,
           kind = 'prompt' AND entry_id IN ({TAKEN_BACK.format(events="own")}) AS is_taken_back
    FROM wanted w JOIN texts said USING (event_id)
    LEFT JOIN texts called ON called.event_id = w.call_id
    LEFT JOIN ({DROPPED}) USING (compact_event_id)
    ORDER BY "offset"
"""


def sessions_starting(db: Connection, start: str, project: str | None) -> list[Found]:
    return records(
        db,
        Found,
        f"""SELECT 'session' AS kind, session_id AS id, project FROM sessions
            WHERE lower(session_id) ^@ lower({literal(start)}) AND {_is_in(project)} ORDER BY id""",
    )


def events_starting(db: Connection, start: str, project: str | None, most: int) -> list[Found]:
    """One for each entry, its first turn that fits. One with exactly that id comes first."""
    return records(
        db,
        Found,
        f"""SELECT 'event' AS kind, arg_min({EVENT_ID}, block) AS id, min(project) AS project
            FROM stored_events JOIN sessions USING (session_id)
            WHERE lower({EVENT_ID}) ^@ lower({literal(start)}) AND {IS_TURN} AND {_is_in(project)}
            GROUP BY entry_id ORDER BY length(id), id LIMIT {most}""",
    )


def findings_starting(db: Connection, start: str, project: str | None) -> dict[str, str]:
    """Their projects, by id. Merged ones count, since each leads to its heir."""
    rows = db.execute(
        f"""SELECT id, project FROM stored_findings WHERE lower(id) ^@ lower({literal(start)})
            AND ({_is_in(project)} OR project = '*') ORDER BY id"""
    )
    return dict(rows.fetchall())


def findings_quoting(db: Connection, event_id: str) -> dict[str, str]:
    """Their titles, by id."""
    rows = db.execute(
        f"""SELECT id, title FROM findings WHERE id IN (
                SELECT finding_id FROM stored_occurrences WHERE event_id = {literal(event_id)})
            ORDER BY id"""
    )
    return dict(rows.fetchall())


def source_of(db: Connection, event_id: str) -> tuple[str, int]:
    """The path of an event's transcript, and its byte offset there."""
    query = f"SELECT path, byte_offset FROM events WHERE event_id = {literal(event_id)}"
    path, byte_offset = db.execute(query).fetchall()[0]
    return path, byte_offset


def wide_scenes(db: Connection, event_ids: list[str], reach: int) -> dict[str, Scene]:
    """By event: all the turns of its thread within `reach` of it."""
    entries = _listed(event_id.rpartition(":")[0] for event_id in event_ids)
    query = f"SELECT DISTINCT session_id FROM stored_events WHERE entry_id IN {entries}"
    wanted = f"""
        SELECT near.*, cited.event_id AS cited FROM numbered cited JOIN numbered near
        ON near.session_id = cited.session_id
           AND near.subagent_id IS NOT DISTINCT FROM cited.subagent_id
           AND near.offset BETWEEN cited.offset - {reach} AND cited.offset + {reach}
        WHERE cited.event_id IN {_listed(event_ids)}"""
    scenes: dict[str, Scene] = {}
    for row in select(db, _turns_query(db, column(db, query), wanted)):
        turn = as_record(Turn, row)
        scene = scenes.setdefault(row["cited"], Scene(row["session_id"], None, None))
        if turn.event_id == row["cited"]:
            scene.turn, scene.quote, scene.occurred_at = turn, turn.text, turn.occurred_at
            scene.subagent_id = row["subagent_id"]
        else:
            (scene.after if scene.turn else scene.before).append(turn)
    return scenes


def describe_session(db: Connection, session_id: str) -> Conversation | None:
    """With its subagents and its own count of turns, but no turns."""
    found = records(
        db,
        Conversation,
        f"""SELECT *, ARRAY(SELECT session_id FROM sessions WHERE lineage_id = s.lineage_id
                            AND session_id != s.session_id ORDER BY started_at) AS related_sessions
            FROM sessions s WHERE session_id = {literal(session_id)}""",
    )
    if not found:
        return None
    threads = records(
        db,
        Subagent,
        f"""SELECT subagent_id, min(occurred_at) AS started_at, count(*) AS turns
            FROM stored_events WHERE session_id = {literal(session_id)} AND {IS_TURN}
            GROUP BY subagent_id ORDER BY started_at, subagent_id""",
    )
    found[0].subagents = [thread for thread in threads if thread.subagent_id]
    found[0].total = sum(thread.turns for thread in threads if not thread.subagent_id)
    return found[0]


def thread_turns(
    db: Connection, session_id: str, subagent_id: str | None, start: int, end: int
) -> list[Turn]:
    wanted = f"""FROM numbered WHERE coalesce(subagent_id, '') = {literal(subagent_id or "")}
                 AND "offset" >= {start:d} AND "offset" < {end:d}"""
    return records(db, Turn, _turns_query(db, [session_id], wanted))


def _turns_query(db: Connection, session_ids: list[str], wanted: str) -> str:
    sessions = _listed(session_ids)
    query = f"SELECT DISTINCT transcript_id FROM stored_events WHERE session_id IN {sessions}"
    transcripts = f"({', '.join(map(str, column(db, query))) or 'NULL'})"
    return TURNS.format(transcripts=transcripts, sessions=sessions, wanted=wanted)


def _listed(values: Iterable[str]) -> str:
    return f"({', '.join(map(literal, values)) or 'NULL'})"


def _is_in(project: str | None) -> str:
    return "true" if project is None else f"project = {literal(project)}"
