"""Noting which finding some evidence is filed under, and putting it back there."""

from typing import NamedTuple

from rowen.register.candidates import IDENTITY
from rowen.register.store import Connection


class Filing(NamedTuple):
    occurrences: list[tuple[str, list[str]]]
    """Each finding, with the keys of its occurrences."""
    candidates: list[tuple[str | None, str | None, list[str]]]
    """The outcome, finding and identity of each."""


def load_filing(db: Connection, finding_ids: list[str], cause: tuple[str, str] | None) -> Filing:
    """The evidence of these findings, and the waiting candidates of a project's cause."""
    is_theirs = "finding_id IN (SELECT unnest(?::VARCHAR[]))"
    occurrences = db.execute(
        f"SELECT finding_id, list(key) FROM stored_occurrences WHERE {is_theirs} GROUP BY 1",
        [finding_ids],
    ).fetchall()
    candidates = db.execute(
        f"""SELECT outcome, finding_id, {IDENTITY} FROM candidates
            WHERE {is_theirs} OR outcome = 'waiting' AND project = ? AND cause = ?""",
        [finding_ids, *(cause or (None, None))],
    ).fetchall()
    return Filing(occurrences, candidates)


def restore_filing(db: Connection, filing: Filing) -> None:
    for finding_id, keys in filing.occurrences:
        db.execute(
            "UPDATE stored_occurrences SET finding_id = ? WHERE key IN (SELECT unnest(?::TEXT[]))",
            [finding_id, keys],
        )
    if filing.candidates:
        db.execute(
            f"""UPDATE stored_candidates SET outcome = was[1], finding_id = was[2]
                FROM (SELECT unnest(?::VARCHAR[][]) AS was) WHERE {IDENTITY} = was[3:]""",
            [[[outcome, holder, *key] for outcome, holder, key in filing.candidates]],
        )


def delete_finding(db: Connection, finding_id: str) -> None:
    """Its candidates become unfiled, so the next harvest files them again."""
    db.execute("DELETE FROM stored_findings WHERE id = ?", [finding_id])
    for table in ("stored_occurrences", "history"):
        db.execute(f"DELETE FROM {table} WHERE finding_id = ?", [finding_id])
    db.execute(
        "UPDATE stored_candidates SET outcome = NULL, finding_id = NULL WHERE finding_id = ?",
        [finding_id],
    )
