"""Keeping each of a person's decisions, and taking one back."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import asdict, replace

from rowen import clock
from rowen.errors import RowenError
from rowen.findings.lifecycle import PERSON, Findings
from rowen.findings.publishing import changing_findings
from rowen.register import decisions as stored
from rowen.register.findings import delete_finding
from rowen.register.queries import full_id
from rowen.register.store import Connection, Register
from rowen.schemas.decisions import Decision
from rowen.schemas.findings import Finding


@contextmanager
def recording(register: Register, action: str) -> Iterator[tuple[Findings, Decision]]:
    """One commit, kept as a decision if it changes anything. Whoever moves evidence notes it."""
    # With the clock stopped, the decision's time tells which rows of the history are its own.
    with changing_findings(register, PERSON) as findings, clock.stopped_at(clock.now()):
        decision = Decision(stored.latest_number(findings.db) + 1, clock.now(), action)
        before = {finding.id: replace(finding) for finding in findings.by_id.values()}
        yield findings, decision
        decision.finding_ids = list(findings.touched)
        decision.before = [before[name] for name in findings.touched if name in before]
        decision.after = list(findings.touched.values())
        if decision.after:
            decision.title = decision.after[0].wording.title
        if decision.after or decision.filing.candidates:
            stored.save_decision(findings.db, decision)


def undo(register: Register, finding_id: str | None = None, number: int | None = None) -> Decision:
    """Take back the latest decision, the latest on a finding, or the one with that number.

    What a harvest has added since is kept.
    """
    with changing_findings(register, PERSON) as findings:
        db = findings.db
        decision = stored.load_decision(db, _number_of(db, finding_id, number))
        _refuse_if_built_on(db, decision)
        merged = (findings.get(one.id) for one in decision.after if one.merged_into)
        heir = next(merged, None)
        before = {finding.id: finding for finding in decision.before}
        for after in decision.after:
            if after.id in before:
                _put_back(findings, before[after.id], after, decision.action)
            else:
                _remove(findings, after.id)
        findings.save()
        stored.restore_filing(db, decision.filing, heir.id if heir else None)
        stored.mark_undone(db, decision)
    return decision


def _number_of(db: Connection, finding_id: str | None, number: int | None) -> int:
    found, which = stored.list_decisions(db), ""
    if finding_id is not None:
        named = full_id(db, finding_id, follows_merges=False)
        found, which = [one for one in found if named in one.finding_ids], f" on {named}"
    if number is not None:
        found, which = [one for one in found if one.number == number], f" numbered {number}"
    if not found:
        raise RowenError(f"There is no decision{which} to undo.")
    return found[0].number


def _refuse_if_built_on(db: Connection, decision: Decision) -> None:
    changed = {finding.id for finding in decision.after if finding not in decision.before}
    for later in stored.list_decisions(db):
        if later.number > decision.number and (shared := changed.intersection(later.finding_ids)):
            raise RowenError(
                f"A later decision ({later.action}) changed {min(shared)} too. "
                f"Undo that first: `rowen undo --number {later.number}`."
            )


def _put_back(findings: Findings, before: Finding, after: Finding, action: str) -> None:
    """Only the fields that the decision changed."""
    if finding := findings.by_id.get(before.id):
        old = {name: was for name, was in asdict(before).items() if was != getattr(after, name)}
        findings.changed(replace(finding, **old), "undone", f"it had been {action}")


def _remove(findings: Findings, finding_id: str) -> None:
    delete_finding(findings.db, finding_id)
    for finding in [one for one in findings.by_id.values() if one.merged_into == finding_id]:
        finding.merged_into = None
        findings.changed(finding, "undone", f"it had been merged into {finding_id}")
