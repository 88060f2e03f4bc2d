"""Reading findings for people. These commands must start fast, so imports here stay light."""

from datetime import datetime

from msgspec.structs import asdict

from rowen.errors import RowenError
from rowen.register.rows import as_record, column, grouped, records, select
from rowen.register.store import Connection, literal
from rowen.schemas.views import (
    FindingDetail,
    HistoryEntry,
    ListedFinding,
    Occurrence,
    OccurrenceDetail,
    RelatedEvent,
)


def list_findings(
    db: Connection, status: str | None, project: str | None, only: str | None = None
) -> list[ListedFinding]:
    """Each project's advice first, then its suggestions, then the rest by sessions."""
    # Binding a parameter makes DuckDB import NumPy, which would double the command's time.
    conditions = [
        f"f.{name} = {literal(value)}"
        for name, value in (("status", status), ("project", project), ("id", only))
        if value
    ]
    return records(
        db,
        ListedFinding,
        f"""SELECT f.*, s.rank, s.reason AS selection_reason, s.suggestion_rank, s.conflict,
                   s.reversed_by, s.written_in IS NOT NULL AND f.sessions > 1 AS written_but_ignored
            FROM findings f LEFT JOIN selection s ON s.finding_id = f.id
            WHERE {" AND ".join(conditions) or "true"}
            ORDER BY f.project, s.rank NULLS LAST, s.suggestion_rank NULLS LAST,
                     f.sessions DESC, f.last_seen DESC, f.id""",
    )


def full_id(db: Connection, start: str, follows_merges: bool = True) -> str:
    """The one finding whose id is `start` or begins with it; a merged one leads to its heir."""
    heirs = dict(db.execute("SELECT id, merged_into FROM stored_findings").fetchall())
    start = start.strip()
    ids = (
        [start]
        if start in heirs
        else [id_ for id_ in heirs if id_.lower().startswith(start.lower())]
    )
    if not start or not ids:
        refuse_withdrawn(db, start)
        raise RowenError(f"No finding's id starts with {start!r}. `rowen list` shows them.")
    if len(ids) > 1:
        raise RowenError(
            f"{start!r} could be any of {', '.join(sorted(ids)[:5])}. Give more of it."
        )
    found: str = ids[0]
    while follows_merges and heirs.get(found):
        found = heirs[found]
    return found


def refuse_withdrawn(db: Connection, start: str) -> None:
    """Say why, if a finding whose id begins with `start` was withdrawn."""
    for finding_id, day, reason in db.execute(
        """SELECT finding_id, changed_at::DATE, reason FROM history
           SEMI JOIN withdrawn_findings USING (finding_id)
           WHERE change = 'withdrawn' AND finding_id ^@ nullif(?, '')
           ORDER BY changed_at DESC""",
        [start.lower()],
    ).fetchall():
        raise RowenError(f"{finding_id} was withdrawn on {day}: {reason}.")


def describe_finding(db: Connection, finding_id: str) -> FindingDetail:
    """A finding with its occurrences, newest first, and its history."""
    [finding] = list_findings(db, None, None, finding_id)
    occurrences = records(
        db,
        OccurrenceDetail,
        """SELECT o.*, e.kind, e.path, e.byte_offset, e.subagent_id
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
    for occurrence in occurrences:
        occurrence.related = [
            as_record(RelatedEvent, row)
            for row in related
            if (row["cited"], row["about"]) == (occurrence.event_id, occurrence.compact_event_id)
        ]
    history = history_by_finding(db, finding_id)[finding_id]
    return FindingDetail(**asdict(finding), occurrences=occurrences, history=history)


def history_by_finding(db: Connection, only: str | None = None) -> dict[str, list[HistoryEntry]]:
    """Oldest first."""
    query = """SELECT finding_id, changed_at, actor, change, reason FROM history
               WHERE finding_id = coalesce(?, finding_id) ORDER BY changed_at, rowid"""
    return grouped(db, HistoryEntry, query, [only])


def occurrences_by_finding(
    db: Connection, only: list[str] | None = None
) -> dict[str, list[Occurrence]]:
    """Newest first."""
    where = f"WHERE finding_id IN ({', '.join(map(literal, only))})" if only else ""
    return grouped(db, Occurrence, f"FROM occurrences {where} ORDER BY occurred_at DESC, event_id")


def draft_preventions(db: Connection) -> dict[str, str]:
    return dict(db.execute("SELECT finding_id, draft FROM preventions").fetchall())


def first_and_last_seen(db: Connection) -> dict[str, tuple[datetime | None, datetime | None]]:
    rows = db.execute("SELECT id, first_seen, last_seen FROM findings").fetchall()
    return {finding_id: (first, last) for finding_id, first, last in rows}


def reopened_at(db: Connection, moment: datetime) -> list[str]:
    query = "SELECT finding_id FROM history WHERE change = 'reopened' AND changed_at = ?"
    return column(db, query, [moment])


def findings_citing(db: Connection, entry_ids: list[str]) -> list[str]:
    """The ids of the findings with evidence in these entries, the one with most first."""
    query = """SELECT f.id FROM findings f JOIN occurrences o ON o.finding_id = f.id
               JOIN events USING (event_id) WHERE list_contains(?, entry_id)
               GROUP BY f.id, f.class ORDER BY count(*) DESC, f.class, f.id"""
    return column(db, query, [entry_ids])


def known_projects(db: Connection) -> list[str]:
    return column(db, "SELECT project FROM sessions UNION SELECT project FROM findings ORDER BY 1")
