"""A person's decisions. Each is one commit: saved at once, and possible during a harvest.

An id may be shortened, and the id of a merged finding means its heir.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import msgspec

from rowen import clock
from rowen.errors import RowenError, UsageError
from rowen.findings.lifecycle import PERSON, Findings
from rowen.findings.publishing import changing_findings
from rowen.home.settings import read_config
from rowen.privacy.leaks import LeakCheck
from rowen.register.agenda import waiting_with_cause
from rowen.register.candidates import save_candidates
from rowen.register.findings import (
    Filing,
    delete_finding,
    load_filing,
    load_findings,
    restore_filing,
)
from rowen.register.queries import first_and_last_seen, full_id
from rowen.register.store import Register
from rowen.schemas.findings import Candidate, Finding, Status, Wording
from rowen.text import clip, one_line

NO_REASON = "no reason given"
TITLE_CHARACTERS = 100


def promote(register: Register, finding_id: str, reason: str = "") -> Finding:
    """Make a finding human-reviewed: first in line for the agent, and never rewritten."""
    reason = _clean_text(register, reason)
    with _deciding(register, finding_id) as (findings, [finding]):
        if finding.tier != "human-reviewed":
            finding.tier, finding.reason = "human-reviewed", reason or finding.reason
            findings.changed(finding, "promoted", reason or NO_REASON)
    return finding


def edit(register: Register, finding_id: str, title: str, why: str, how_to_apply: str) -> Finding:
    """Reword a finding. That promotes it, or the next harvest could word it again."""
    words = {"title": title, "why": why, "how_to_apply": how_to_apply}
    words = {name: _clean_text(register, text) for name, text in words.items()}
    if not words["title"]:
        raise UsageError("A finding needs a title.")
    with _deciding(register, finding_id) as (findings, [finding]):
        finding.wording = msgspec.structs.replace(finding.wording, **words)
        finding.tier = "human-reviewed"
        findings.changed(finding, "edited", "in a person's own words")
    return finding


def close(register: Register, finding_id: str, reason: str) -> Finding:
    """Close a finding or a win. It comes back if it happens after this moment."""
    return set_status(register, finding_id, "closed", reason)


def misfile(register: Register, finding_id: str, reason: str) -> Finding:
    """Mark a finding as noise. No new evidence brings it back."""
    return set_status(register, finding_id, "misfiled", reason)


def set_status(register: Register, finding_id: str, status: Status, reason: str) -> Finding:
    if not (reason := _clean_text(register, reason)):
        raise UsageError(f"Give a reason why it is {status}.")
    with _deciding(register, finding_id) as (findings, [finding]):
        if finding.status in ("open", "win"):
            finding.status_before_closing = finding.status
        if finding.status != status:
            finding.closed_at = clock.now() if status == "closed" else None
        if (finding.status, finding.reason) != (status, reason):
            finding.status, finding.reason = status, reason
            findings.changed(finding, status, reason)
    return finding


def reopen(register: Register, finding_id: str, reason: str = "") -> Finding:
    """Return a closed or misfiled finding to what it was: open, or a win."""
    reason = _clean_text(register, reason)
    with _deciding(register, finding_id) as (findings, [finding]):
        if finding.status in ("closed", "misfiled"):
            finding.reopen()
            finding.reason = reason or None
            findings.changed(finding, "reopened", reason or NO_REASON)
    return finding


def merge(register: Register, finding_ids: Sequence[str], into: str, reason: str = "") -> Finding:
    """Give the evidence of some findings to another, which keeps its words. All merge, or none."""
    reason = _clean_text(register, reason) or "one cause"
    leaks = _leak_check(register)
    with _deciding(register, into, *finding_ids) as (findings, [heir, *named]):
        absorbed = {finding.id: finding for finding in named if finding is not heir}
        if not absorbed:
            raise RowenError(f"Nothing to merge: each of these is {heir.id}, or is part of it.")
        if leaks.finds(heir.wording.title, heir.wording.why, heir.wording.how_to_apply):
            raise RowenError(
                f"{heir.id} names a private token, so nothing was merged into it. "
                "Merge it into the other, or reword it in `rowen debrief`."
            )
        times = first_and_last_seen(findings.db)
        for finding in absorbed.values():
            if finding.project != heir.project:
                raise RowenError(
                    f"{finding.id} belongs to {finding.project} and {heir.id} to {heir.project}. "
                    "Findings of two projects never merge. If they are one, give them an alias."
                )
            _, seen = times[finding.id]
            findings.merge(finding, heir, reason)
            if finding.status == "open" and seen:
                findings.reopen_if_after_closing(heir, seen, f"in {finding.id}")
    return heir


def make_rule(register: Register, project: str, candidate: Candidate, rule: str) -> Finding:
    """Open a promoted finding for a correction that was waiting for a second session."""
    if not (rule := _clean_text(register, rule)):
        raise UsageError("A rule needs a line of text.")
    wording = Wording(clip(rule, TITLE_CHARACTERS), "A person corrected the agent for this.", rule)
    with changing_findings(register, PERSON) as findings:
        first, *others = evidence = _still_waiting(findings, project, candidate)
        finding = findings.open(project, first, wording, "human-reviewed")
        findings.add_occurrence(finding, first, "new")
        for other in others:
            findings.add_occurrence(finding, other, "stacked")
        save_candidates(findings.db, evidence)
    return finding


def dismiss(register: Register, project: str, candidate: Candidate) -> None:
    """Mark a waiting correction as noise, so that no debrief offers it again."""
    with changing_findings(register, PERSON) as findings:
        evidence = _still_waiting(findings, project, candidate)
        for one in evidence:
            one.outcome = "noise"
        save_candidates(findings.db, evidence)


class Change(NamedTuple):
    before: list[Finding]
    filing: Filing
    after: list[Finding]


def recorded(
    register: Register,
    decide: Callable[..., Finding | None],
    *details: object,
    finding_ids: Sequence[str] = (),
    cause: tuple[str, str] | None = None,
) -> Change:
    """Make a decision about some findings, or about the waiting candidates of a project's cause."""
    with register.read() as db:
        before = [finding for finding in load_findings(db) if finding.id in finding_ids]
        filing = load_filing(db, list(finding_ids), cause)
    decided = decide(register, *details)
    ids = {*finding_ids, *([decided.id] if decided else [])}
    with register.read() as db:
        return Change(before, filing, [one for one in load_findings(db) if one.id in ids])


def undo(register: Register, change: Change) -> None:
    """Take a decision back, without losing what a harvest has added since."""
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


def _still_waiting(findings: Findings, project: str, candidate: Candidate) -> list[Candidate]:
    """The candidates with this one's cause that are not yet evidence of a finding."""
    same_cause = waiting_with_cause(findings.db, project, candidate)
    free = [one for one in same_cause if not findings.holder(one)]
    if not free:
        raise RowenError("That correction is no longer waiting: it was filed meanwhile.")
    return free


@contextmanager
def _deciding(register: Register, *ids: str) -> Iterator[tuple[Findings, list[Finding]]]:
    """The named findings as they are under the write lock, whatever a harvest has just done."""
    with changing_findings(register, PERSON) as findings:
        yield findings, [findings.by_id[full_id(findings.db, start)] for start in ids]


def _clean_text(register: Register, text: str) -> str:
    """One line without secrets, since what a person types may reach an agent or a repo."""
    if not text.strip():
        return ""
    from rowen.privacy.secrets import redact

    if _leak_check(register).finds(text):
        raise RowenError("That text names a private token. Nothing was changed.")
    return redact(one_line(text))


def _leak_check(register: Register) -> LeakCheck:
    return LeakCheck(read_config(register.home).privacy.private_tokens)
