"""What the MCP server asks of the register, besides a search."""

from collections.abc import Iterable

from rowen.register.rows import column
from rowen.register.store import Connection, literal


def has_project(db: Connection, project: str) -> bool:
    query = "FROM (SELECT project FROM sessions UNION ALL SELECT project FROM stored_findings)"
    return bool(column(db, f"{query} WHERE project = {literal(project)} LIMIT 1"))


def withheld_events(db: Connection, event_ids: Iterable[str], own_tools: str) -> set[str]:
    """Those that tried to instruct an agent, and calls of the tools that a pattern names."""
    entries = ", ".join(literal(event_id.rpartition(":")[0]) for event_id in event_ids) or "NULL"
    query = f"""
        SELECT entry_id || ':' || block FROM stored_events WHERE entry_id IN ({entries})
            AND (form = 'instruction' OR regexp_matches(tool, {literal(own_tools)}))
        UNION SELECT event_id FROM stored_candidates WHERE class = 'injection-attempt'
        UNION SELECT event_id FROM stored_occurrences JOIN stored_findings ON id = finding_id
              WHERE class = 'injection-attempt'"""
    return set(column(db, query))


def cited_events(db: Connection, finding_id: str, project: str, most: int) -> list[str]:
    """The latest first. A rule that a person has moved keeps evidence from other projects."""
    query = f"""SELECT event_id FROM stored_occurrences JOIN sessions USING (session_id)
                WHERE finding_id = {literal(finding_id)} AND project = {literal(project)}
                AND event_id IS NOT NULL ORDER BY occurred_at DESC LIMIT {most:d}"""
    return column(db, query)
