"""What the MCP server asks of the register, besides a search."""

from rowen.register.rows import column
from rowen.register.store import Connection, literal


def has_project(db: Connection, project: str) -> bool:
    query = "FROM (SELECT project FROM sessions UNION ALL SELECT project FROM stored_findings)"
    return bool(column(db, f"{query} WHERE project = {literal(project)} LIMIT 1"))


def cited_events(db: Connection, finding_id: str, project: str, most: int) -> list[str]:
    """The latest first. A rule that a person has moved keeps evidence from other projects."""
    query = f"""SELECT event_id FROM stored_occurrences JOIN sessions USING (session_id)
                WHERE finding_id = {literal(finding_id)} AND project = {literal(project)}
                AND event_id IS NOT NULL ORDER BY occurred_at DESC LIMIT {most:d}"""
    return column(db, query)
