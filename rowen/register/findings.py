"""Storing findings: their occurrences, their history, and the baselines of imported files."""

from collections.abc import Iterable, Sequence

import msgspec

from rowen.register.candidates import as_row, with_wording
from rowen.register.rows import Row, column, insert, insert_table, select
from rowen.register.store import Connection, literal
from rowen.schemas.contracts import checked_table
from rowen.schemas.exchange import StoredOccurrence
from rowen.schemas.findings import Candidate, Finding, occurrence_key
from rowen.schemas.views import HistoryEntry

LISTED = "IN (SELECT unnest(?::VARCHAR[]))"


class HistoryRow(HistoryEntry):
    finding_id: str


def load_findings(db: Connection) -> list[Finding]:
    """Every finding, merged ones included, oldest first."""
    rows = select(db, "SELECT * FROM stored_findings ORDER BY created_at, id")
    return [msgspec.convert(with_wording(row), Finding) for row in rows]


def save_findings(db: Connection, findings: Sequence[Finding]) -> None:
    ids = [finding.id for finding in findings]
    db.execute(f"DELETE FROM stored_findings WHERE id {LISTED}", [ids])
    db.execute(f"DELETE FROM withdrawn_findings WHERE finding_id {LISTED}", [ids])
    insert(db, "stored_findings", map(as_row, findings))


def add_history(db: Connection, rows: Iterable[HistoryRow]) -> None:
    insert(db, "history", map(msgspec.structs.asdict, rows))


def load_holders(db: Connection) -> dict[str, str]:
    """The finding of each occurrence, by the occurrence's key."""
    return dict(db.execute("SELECT key, finding_id FROM stored_occurrences").fetchall())


def add_occurrences(db: Connection, evidence: Sequence[tuple[str, Candidate]]) -> None:
    """Each pair is a finding's id and a candidate that shows it."""
    rows = (
        {
            "finding_id": finding_id,
            "key": occurrence_key(candidate),
            "event_id": candidate.event_id,
            "session_id": candidate.session_id,
            "occurred_at": candidate.occurred_at,
            "quote": candidate.quote,
            "compact_event_id": candidate.compact_event_id,
        }
        for finding_id, candidate in evidence
    )
    if evidence:
        insert_table(db, "stored_occurrences", checked_table("occurrences", rows))


def add_imported_occurrences(db: Connection, rows: Iterable[Row]) -> None:
    insert(db, "stored_occurrences", rows)


def requote_occurrences(db: Connection, candidates: Sequence[Candidate]) -> None:
    db.execute(
        """UPDATE stored_occurrences o SET quote = fresh.quote, occurred_at = fresh.occurred_at
           FROM (SELECT unnest(?::VARCHAR[]) AS key, unnest(?::VARCHAR[]) AS quote,
                        unnest(?::TIMESTAMP[]) AS occurred_at) fresh WHERE o.key = fresh.key""",
        [
            [occurrence_key(one) for one in candidates],
            [one.quote for one in candidates],
            [one.occurred_at for one in candidates],
        ],
    )


def delete_occurrences(db: Connection, keys: Sequence[str]) -> None:
    if keys:
        db.execute(f"DELETE FROM stored_occurrences WHERE key {LISTED}", [keys])


def move_evidence(db: Connection, finding_id: str, heir_id: str) -> None:
    for table in ("stored_occurrences", "stored_candidates"):
        db.execute(f"UPDATE {table} SET finding_id = ? WHERE finding_id = ?", [heir_id, finding_id])


def decided_ids(db: Connection) -> set[str]:
    """The findings that a person has had a say on, or has had an agent record."""
    query = """SELECT finding_id FROM decided_findings
               UNION SELECT finding_id FROM history WHERE change = 'recorded'"""
    return set(column(db, query))


def mark_outdated(db: Connection, finding_ids: Iterable[str]) -> None:
    insert(db, "outdated_findings", ({"finding_id": id_} for id_ in finding_ids))


def outdated_ids(db: Connection) -> list[str]:
    return column(db, "SELECT DISTINCT finding_id FROM outdated_findings ORDER BY 1")


def clear_outdated(db: Connection) -> None:
    db.execute("DELETE FROM outdated_findings")


def withdraw_findings(db: Connection, findings: Sequence[Finding]) -> None:
    """Their candidates go back to waiting for more of their cause."""
    ids = [finding.id for finding in findings]
    db.execute(f"DELETE FROM stored_findings WHERE id {LISTED}", [ids])
    db.execute(f"DELETE FROM stored_occurrences WHERE finding_id {LISTED}", [ids])
    db.execute(
        f"""UPDATE stored_candidates SET outcome = 'waiting', finding_id = NULL
            WHERE finding_id {LISTED}""",
        [ids],
    )
    rows = ({"finding_id": finding.id, "project": finding.project} for finding in findings)
    insert(db, "withdrawn_findings", rows)


def count_findings(db: Connection) -> int:
    return int(column(db, "SELECT count(*) FROM findings")[0])


def delete_finding(db: Connection, finding_id: str) -> None:
    """Its candidates become unfiled, so the next harvest files them again."""
    db.execute("DELETE FROM stored_findings WHERE id = ?", [finding_id])
    for table in ("stored_occurrences", "history"):
        db.execute(f"DELETE FROM {table} WHERE finding_id = ?", [finding_id])
    db.execute(
        "UPDATE stored_candidates SET outcome = NULL, finding_id = NULL WHERE finding_id = ?",
        [finding_id],
    )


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


def reasons_given_by(db: Connection, actor: str) -> set[tuple[str, str]]:
    """The finding id and the reason of each change that `actor` made."""
    query = f"SELECT finding_id, reason FROM history WHERE actor = {literal(actor)}"
    return set(db.execute(query).fetchall())


def merge_reasons(db: Connection, actor: str) -> dict[str, str]:
    """For each merged finding whose latest merge was by `actor`, the reason."""
    query = f"""SELECT finding_id, arg_max(reason, changed_at) FROM history
                WHERE starts_with(change, 'merged into ')
                  AND finding_id IN (SELECT id FROM stored_findings WHERE merged_into IS NOT NULL)
                GROUP BY finding_id HAVING arg_max(actor, changed_at) = {literal(actor)}"""
    return dict(db.execute(query).fetchall())


def ids_changed_because(db: Connection, reason: str) -> set[str]:
    return set(column(db, f"SELECT finding_id FROM history WHERE reason = {literal(reason)}"))


def read_baseline(db: Connection, source: str) -> str | None:
    stored = column(db, f"SELECT digests FROM baselines WHERE source = {literal(source)}")
    return stored[0] if stored else None


def replace_baseline(db: Connection, source: str, digests: str) -> None:
    db.execute("DELETE FROM baselines WHERE source = ?", [source])
    db.execute("INSERT INTO baselines VALUES (?, ?)", [source, digests])
