"""Taking back a decision, without losing what a harvest has added since."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rowen.errors import RowenError
from rowen.findings.lifecycle import PERSON, load_findings
from rowen.findings.publishing import changing_findings
from rowen.register.candidates import IDENTITY
from rowen.register.store import Connection, Register
from rowen.schemas.findings import Finding


class State(NamedTuple):
    """Some findings, and where their evidence is filed."""

    findings: list[Finding]
    occurrences: list[tuple[str, str]]
    """The finding and key of each."""
    candidates: list[tuple[str | None, str | None, list[str]]]
    """The outcome, finding and identity of each."""


class Change(NamedTuple):
    before: State
    after: list[Finding]


def recorded(
    register: Register,
    decide: Callable[[], Finding | None],
    finding_ids: Sequence[str] = (),
    cause: tuple[str, str] | None = None,
) -> Change:
    """Make a decision about some findings, or about the waiting candidates of a project's cause."""
    with register.read() as db:
        before = state_of(db, list(finding_ids), cause)
    decided = decide()
    ids = {*finding_ids, *([decided.id] if decided else [])}
    with register.read() as db:
        return Change(before, [finding for finding in load_findings(db) if finding.id in ids])


def state_of(db: Connection, finding_ids: list[str], cause: tuple[str, str] | None) -> State:
    is_theirs = "finding_id IN (SELECT unnest(?::VARCHAR[]))"
    return State(
        [finding for finding in load_findings(db) if finding.id in finding_ids],
        db.execute(
            f"SELECT finding_id, key FROM stored_occurrences WHERE {is_theirs}", [finding_ids]
        ).fetchall(),
        db.execute(
            f"""SELECT outcome, finding_id, {IDENTITY} FROM candidates
                WHERE {is_theirs} OR outcome = 'waiting' AND project = ? AND cause = ?""",
            [finding_ids, *(cause or (None, None))],
        ).fetchall(),
    )


def undo(register: Register, change: Change) -> None:
    before = {finding.id: finding for finding in change.before.findings}
    with changing_findings(register, PERSON) as findings:
        db = findings.db
        for finding in change.after:
            if findings.by_id.get(finding.id) != finding:
                raise RowenError(f"{finding.id} has changed since, so that cannot be undone.")
            if finding.id not in before:
                remove(db, finding.id)
            elif finding != before[finding.id]:
                findings.changed(before[finding.id], "undone", "a person took a decision back")
        for finding_id in before:
            keys = [key for holder, key in change.before.occurrences if holder == finding_id]
            db.execute(
                """UPDATE stored_occurrences SET finding_id = ?
                   WHERE key IN (SELECT unnest(?::VARCHAR[]))""",
                [finding_id, keys],
            )
        if change.before.candidates:
            db.execute(
                f"""UPDATE stored_candidates SET outcome = was[1], finding_id = was[2]
                    FROM (SELECT unnest(?::VARCHAR[][]) AS was) WHERE {IDENTITY} = was[3:]""",
                [[[outcome, holder, *key] for outcome, holder, key in change.before.candidates]],
            )


def remove(db: Connection, finding_id: str) -> None:
    """What a harvest has stacked on the finding meanwhile is left for the next one to file."""
    db.execute("DELETE FROM stored_findings WHERE id = ?", [finding_id])
    for table in ("stored_occurrences", "history"):
        db.execute(f"DELETE FROM {table} WHERE finding_id = ?", [finding_id])
    db.execute(
        "UPDATE stored_candidates SET outcome = NULL, finding_id = NULL WHERE finding_id = ?",
        [finding_id],
    )
