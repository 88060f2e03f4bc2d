"""What import and export read from the register, and the baselines that they keep there."""

from datetime import datetime

from rowen.register.rows import column
from rowen.register.store import Connection, literal
from rowen.schemas.exchange import StoredOccurrence


def stored_occurrences(db: Connection) -> list[StoredOccurrence]:
    """The imported ones in the order of their files, then the harvested ones, oldest first."""
    rows = db.execute(
        """SELECT o.finding_id, o.key, o.session_id, s.lineage_id, o.occurred_at, o.quote,
                  o.compact_event_id, coalesce(o.goal_id, s.goal_id),
                  coalesce(o.goal_prompt, s.goal_prompt), o.imported
           FROM stored_occurrences o LEFT JOIN sessions s USING (session_id)
           ORDER BY o.imported IS NULL, if(o.imported IS NULL, o.occurred_at, NULL), o.rowid"""
    ).fetchall()
    return [StoredOccurrence(*row) for row in rows]


def first_and_last_seen(db: Connection) -> dict[str, tuple[datetime | None, datetime | None]]:
    rows = db.execute("SELECT id, first_seen, last_seen FROM findings").fetchall()
    return {finding_id: (first, last) for finding_id, first, last in rows}


def reasons_given_by(db: Connection, actor: str) -> set[tuple[str, str]]:
    """The finding id and the reason of each change that `actor` made."""
    query = f"SELECT finding_id, reason FROM history WHERE actor = {literal(actor)}"
    return set(db.execute(query).fetchall())


def read_baseline(db: Connection, source: str) -> str | None:
    stored = column(db, f"SELECT digests FROM baselines WHERE source = {literal(source)}")
    return stored[0] if stored else None


def replace_baseline(db: Connection, source: str, digests: str) -> None:
    db.execute("DELETE FROM baselines WHERE source = ?", [source])
    db.execute("INSERT INTO baselines VALUES (?, ?)", [source, digests])
