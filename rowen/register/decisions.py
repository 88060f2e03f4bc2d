"""Storing a person's decisions, and putting evidence back where it was before one."""

import msgspec

from rowen.register.candidates import IDENTITY
from rowen.register.findings import LISTED
from rowen.register.rows import column, insert, records, select
from rowen.register.store import Connection
from rowen.schemas.decisions import Decision, DecisionSummary, Filing


def latest_number(db: Connection) -> int:
    """0 if no decision is stored."""
    return int(column(db, "SELECT coalesce(max(number), 0) FROM decisions")[0])


def list_decisions(db: Connection) -> list[DecisionSummary]:
    """The latest first."""
    query = "SELECT * EXCLUDE (before, after, filing_ids) FROM decisions ORDER BY number DESC"
    return records(db, DecisionSummary, query)


def save_decision(db: Connection, decision: Decision) -> None:
    about = {
        "event_ids": [identity[0] for _, _, identity in decision.filing.candidates],
        "project_ids": sorted({one.project for one in (*decision.before, *decision.after)}),
    }
    states = {"before": decision.before, "after": decision.after, "filing_ids": decision.filing}
    row = {name: getattr(decision, name) for name in DecisionSummary.__struct_fields__}
    as_json = {name: msgspec.json.encode(state).decode() for name, state in states.items()}
    insert(db, "decisions", [row | about | as_json])


def load_decision(db: Connection, number: int) -> Decision:
    [row] = select(db, "SELECT *, filing_ids AS filing FROM decisions WHERE number = ?", [number])
    states = {name: msgspec.json.decode(row[name]) for name in ("before", "after", "filing")}
    return msgspec.convert(row | states, Decision)


def mark_undone(db: Connection, decision: Decision) -> None:
    db.execute("DELETE FROM decisions WHERE number = ?", [decision.number])
    rows = ({"finding_id": one.id, "changed_at": decision.decided_at} for one in decision.before)
    insert(db, "undone_changes", rows)


def load_filing(db: Connection, finding_ids: list[str]) -> Filing:
    occurrences = db.execute(
        f"""SELECT finding_id, list(key) FROM stored_occurrences
            WHERE finding_id {LISTED} GROUP BY 1""",
        [finding_ids],
    ).fetchall()
    candidates = db.execute(
        f"SELECT outcome, finding_id, {IDENTITY} FROM stored_candidates WHERE finding_id {LISTED}",
        [finding_ids],
    ).fetchall()
    return Filing(occurrences, candidates)


def restore_filing(db: Connection, filing: Filing, holder_id: str | None) -> None:
    """Only what is now with that finding, or with none: the rest has been filed anew since."""
    for finding_id, keys in filing.occurrences:
        db.execute(
            f"UPDATE stored_occurrences SET finding_id = ? WHERE finding_id = ? AND key {LISTED}",
            [finding_id, holder_id, keys],
        )
    if filing.candidates:
        db.execute(
            f"""UPDATE stored_candidates SET outcome = was[1], finding_id = was[2]
                FROM (SELECT unnest(?::VARCHAR[][]) AS was)
                WHERE {IDENTITY} = was[3:] AND finding_id IS NOT DISTINCT FROM ?""",
            [[[outcome, holder, *key] for outcome, holder, key in filing.candidates], holder_id],
        )
