"""Taking back a decision, without losing what a harvest has added since."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rowen.errors import RowenError
from rowen.findings.lifecycle import PERSON
from rowen.findings.publishing import changing_findings
from rowen.register.findings import load_findings
from rowen.register.store import Register
from rowen.register.undo import Filing, delete_finding, load_filing, restore_filing
from rowen.schemas.findings import Finding


class Change(NamedTuple):
    before: list[Finding]
    filing: Filing
    after: list[Finding]


def recorded(
    register: Register,
    decide: Callable[[], Finding | None],
    finding_ids: Sequence[str] = (),
    cause: tuple[str, str] | None = None,
) -> Change:
    """Make a decision about some findings, or about the waiting candidates of a project's cause."""
    with register.read() as db:
        before = [finding for finding in load_findings(db) if finding.id in finding_ids]
        filing = load_filing(db, list(finding_ids), cause)
    decided = decide()
    ids = {*finding_ids, *([decided.id] if decided else [])}
    with register.read() as db:
        return Change(before, filing, [one for one in load_findings(db) if one.id in ids])


def undo(register: Register, change: Change) -> None:
    before = {finding.id: finding for finding in change.before}
    with changing_findings(register, PERSON) as findings:
        for finding in change.after:
            if findings.by_id.get(finding.id) != finding:
                raise RowenError(f"{finding.id} has changed since, so that cannot be undone.")
            if finding.id not in before:
                delete_finding(findings.db, finding.id)
            elif finding != before[finding.id]:
                findings.changed(before[finding.id], "undone", "a person took a decision back")
        restore_filing(findings.db, change.filing)
