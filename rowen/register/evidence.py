"""A finding's evidence, and a session's findings. Each query reads the rows of just one."""

from rowen.register.conversations import EVENT_ID
from rowen.register.rows import column, grouped, records
from rowen.register.store import Connection, literal
from rowen.schemas.evidence import Evidence, Landmark, Mention

# As in `effects`: the error that sets a hint off may be written down just after it.
TOLD = """SELECT lineage_id, since FROM meetings WHERE finding_id = {finding} AND told
          UNION ALL
          SELECT lineage_id, fired_at + to_seconds(if(guard_id IS NULL, 5, 0))
          FROM finding_firings WHERE finding_id = {finding}"""


def may_have_been_told(db: Connection, finding_id: str) -> bool:
    """If not, the slow `effects` view has nothing to say of it."""
    finding = literal(finding_id)
    query = f"""WITH RECURSIVE parts (id) AS (
                    SELECT {finding}
                    UNION SELECT f.id FROM stored_findings f JOIN parts p ON f.merged_into = p.id)
                FROM (SELECT finding_id FROM deliveries UNION ALL SELECT finding_id FROM firings)
                WHERE finding_id IN (FROM parts) LIMIT 1"""
    return bool(column(db, query))


def load_evidence(db: Connection, finding_id: str, has_told: bool) -> list[Evidence]:
    """Newest first. Unless `has_told`, the deliveries are not read."""
    finding = literal(finding_id)
    return records(
        db,
        Evidence,
        f"""SELECT o.*, coalesce(occurred_at >= since, false) AS was_told,
                   row_number() OVER (ORDER BY occurred_at, event_id) = 1 AS is_first
            FROM occurrences o LEFT JOIN (
                SELECT lineage_id, min(since) AS since FROM ({TOLD.format(finding=finding)})
                WHERE {has_told} GROUP BY ALL) USING (lineage_id)
            WHERE finding_id = {finding} ORDER BY occurred_at DESC, event_id DESC""",
    )


def is_suggested_everywhere(db: Connection, finding_id: str) -> bool:
    query = f"FROM selection WHERE finding_id = {literal(finding_id)} AND everywhere_rank > 0"
    return bool(column(db, query))


def count_events(db: Connection, project: str) -> int:
    """How many a backtest would replay."""
    query = f"""SELECT count(*) FROM stored_events WHERE session_id IN (
                    SELECT session_id FROM sessions WHERE {literal(project)} IN (project, '*'))"""
    return int(column(db, query)[0])


def findings_seen_in(db: Connection, session_id: str) -> list[Mention]:
    """One for each piece of evidence, in order. Noise is left out."""
    return records(
        db,
        Mention,
        f"""SELECT finding_id, title, event_id
            FROM stored_occurrences o JOIN stored_findings f ON f.id = o.finding_id
            WHERE session_id = {literal(session_id)} AND status != 'misfiled'
            ORDER BY occurred_at, finding_id""",
    )


def findings_told_in(db: Connection, session_id: str) -> list[Mention]:
    return records(
        db,
        Mention,
        f"""SELECT finding_id, title FROM deliveries d JOIN stored_findings f ON f.id = d.finding_id
            WHERE session_id = {literal(session_id)} AND told ORDER BY d.rowid""",
    )


def landmarks(
    db: Connection, session_id: str, subagent_id: str | None
) -> dict[str, list[Landmark]]:
    """By kind."""
    return grouped(
        db,
        Landmark,
        f"""SELECT kind, {EVENT_ID} AS event_id, tool, occurred_at FROM stored_events
            WHERE session_id = {literal(session_id)} AND kind IN ('compaction', 'tool_error')
              AND coalesce(subagent_id, '') = {literal(subagent_id or "")}
            ORDER BY occurred_at, position""",
    )
