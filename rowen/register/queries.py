"""Reading findings for people. These commands must start fast, so imports here stay light."""

import duckdb

from rowen.errors import RowenError, UsageError
from rowen.register.rows import Row, column, select
from rowen.register.store import Connection, literal


def list_findings(db: Connection, status: str | None, project: str | None) -> list[Row]:
    """Each project's active issues first, then the rest by sessions and recency."""
    # Binding a parameter makes DuckDB import NumPy, which would double the command's time.
    conditions = [
        f"f.{name} = {literal(value)}"
        for name, value in (("status", status), ("project", project))
        if value
    ]
    return select(
        db,
        f"""SELECT f.*, s.rank, s.reason AS selection_reason,
                   s.written_in IS NOT NULL AND f.sessions > 1 AS written_but_ignored
            FROM findings f LEFT JOIN selection s ON s.finding_id = f.id
            WHERE {" AND ".join(conditions) or "true"}
            ORDER BY f.project, s.rank NULLS LAST, f.sessions DESC, f.last_seen DESC, f.id""",
    )


def full_id(db: Connection, start: str) -> str:
    """The one finding whose id is `start` or begins with it; a merged one leads to its heir."""
    heirs = dict(db.execute("SELECT id, merged_into FROM stored_findings").fetchall())
    start = start.strip()
    ids = (
        [start]
        if start in heirs
        else [id_ for id_ in heirs if id_.lower().startswith(start.lower())]
    )
    if not start or not ids:
        raise RowenError(f"No finding's id starts with {start!r}. `rowen list` shows them.")
    if len(ids) > 1:
        raise RowenError(
            f"{start!r} could be any of {', '.join(sorted(ids)[:5])}. Give more of it."
        )
    finding_id: str = ids[0]
    while heirs.get(finding_id):
        finding_id = heirs[finding_id]
    return finding_id


def describe_finding(db: Connection, finding_id: str) -> Row:
    """A finding with its `occurrences`, newest first, and its `history`."""
    finding = next(row for row in list_findings(db, None, None) if row["id"] == finding_id)
    finding["occurrences"] = select(
        db,
        """SELECT o.* EXCLUDE (finding_id, lineage_id), e.kind, e.path, e.byte_offset, e.subagent_id
           FROM occurrences o LEFT JOIN events e USING (event_id)
           WHERE o.finding_id = ? ORDER BY o.occurred_at DESC, o.event_id""",
        [finding_id],
    )
    related = select(
        db,
        """SELECT DISTINCT c.cited, c.about, e.event_id, e.kind, e.tool, e.text, e.occurred_at
           FROM (SELECT event_id AS cited, compact_event_id AS about,
                        unnest(related_event_ids) AS event_id
                 FROM stored_candidates WHERE finding_id = ?) c
           JOIN events e USING (event_id) WHERE e.kind != 'thinking' ORDER BY e.occurred_at""",
        [finding_id],
    )
    for occurrence in finding["occurrences"]:
        occurrence["related"] = [
            {name: event[name] for name in ("event_id", "kind", "tool", "text")}
            for event in related
            if (event["cited"], event["about"])
            == (occurrence["event_id"], occurrence["compact_event_id"])
        ]
    finding["history"] = select(
        db,
        "SELECT changed_at, actor, change, reason FROM history WHERE finding_id = ? ORDER BY 1",
        [finding_id],
    )
    return finding


def run_read_only(db: Connection, query: str) -> tuple[list[str], list[tuple[object, ...]]]:
    """The column names and rows of one SELECT, which can reach nothing but the register."""
    db.execute("SET autoload_known_extensions = false; SET TimeZone = 'UTC'")
    db.execute("SET enable_external_access = false; SET lock_configuration = true")
    try:
        statements = db.extract_statements(query)
        if len(statements) != 1:
            raise UsageError(f"Give one SQL statement, not {len(statements)}.")
        # Not EXPLAIN either: with ANALYZE it runs whatever statement follows.
        if statements[0].type != duckdb.StatementType.SELECT:
            raise RowenError("`rowen sql` is read-only: it takes a SELECT. Nothing was changed.")
        result = db.execute(query)
        return [column[0] for column in result.description], result.fetchall()
    except duckdb.Error as error:
        raise RowenError(str(error)) from None


def known_projects(db: Connection) -> list[str]:
    return column(db, "SELECT project FROM sessions UNION SELECT project FROM findings ORDER BY 1")
