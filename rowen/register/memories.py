"""The reviewed findings that `remember` and `lessons` read, and the copy of the memory ledger."""

from collections.abc import Iterable

from rowen.register.rows import insert
from rowen.register.store import Connection
from rowen.schemas.memories import ReviewedFinding


def reviewed_findings(db: Connection) -> list[ReviewedFinding]:
    """Never an injection attempt, since an attacker's wording must not reach an agent."""
    rows = db.execute(
        """SELECT id, project, class, title, why, how_to_apply, status, sessions FROM findings
           WHERE tier = 'human-reviewed' AND status IN ('open', 'win')
             AND class != 'injection-attempt'
           ORDER BY created_at, id"""
    )
    return [ReviewedFinding(*row) for row in rows.fetchall()]


def replace_ledger(db: Connection, lines: Iterable[str]) -> None:
    db.execute("DELETE FROM memory_ledger")
    insert(db, "memory_ledger", ({"line": line} for line in lines))
