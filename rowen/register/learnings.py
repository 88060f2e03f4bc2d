"""What `rowen learnings` keeps in the register."""

from collections.abc import Sequence

from msgspec.structs import asdict

from rowen import clock
from rowen.register.rows import insert
from rowen.register.store import Connection
from rowen.schemas.learnings import Decision
from rowen.schemas.runs import Run


def decided_in(db: Connection, store: str) -> dict[str, str | None]:
    """Each decided entry's id, with the rule that was taken from it."""
    rows = db.execute(
        "SELECT entry_id, preference FROM learning_decisions WHERE store = ? ORDER BY entry_id",
        [store],
    )
    return dict(rows.fetchall())


def adopted_in(db: Connection, store: str) -> list[tuple[str, str]]:
    """The skill and the preference of each convention that a run has added to the store."""
    query = """SELECT DISTINCT skill, preference FROM learning_decisions
               WHERE store = ? AND disposition = 'adopted-X' AND skill || preference IS NOT NULL"""
    return db.execute(query, [store]).fetchall()


def record_decisions(
    db: Connection, run: Run, store: str, skill: str | None, decisions: Sequence[Decision]
) -> None:
    """A decision that a rerun repeats is stored once."""
    db.execute(
        """DELETE FROM learning_decisions
           WHERE store = ? AND list_contains(?, entry_id || disposition)""",
        [store, [each.entry_id + each.disposition for each in decisions]],
    )
    about = {"run_id": run.id, "decided_at": clock.now(), "store": store, "skill": skill}
    insert(db, "learning_decisions", [about | asdict(decision) for decision in decisions])
