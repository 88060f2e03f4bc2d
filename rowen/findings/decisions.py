"""A person's decisions. Each is one commit: saved at once, possible during a harvest, and undoable.

An id may be shortened, and the id of a merged finding means its heir.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec

from rowen import clock
from rowen.errors import RowenError, UsageError
from rowen.feed.text import MAX_LINE_CHARACTERS
from rowen.findings.lifecycle import Findings
from rowen.findings.undoing import recording
from rowen.home.settings import read_config
from rowen.privacy.leaks import LeakCheck
from rowen.register.agenda import waiting_with_cause
from rowen.register.candidates import identity, save_candidates
from rowen.register.decisions import load_filing
from rowen.register.queries import first_and_last_seen, full_id, list_findings
from rowen.register.store import Register
from rowen.schemas.decisions import (
    ADDED_CAUSE,
    KEPT_TO_PROJECT,
    MOVED_EVERYWHERE,
    MOVED_TO_PROJECT,
    Filing,
)
from rowen.schemas.findings import EVERYWHERE, Candidate, Finding, Status, Wording
from rowen.text import clip, one_line

NO_REASON = "no reason given"
BY_HAND = "in a person's own words"
TITLE_CHARACTERS = 100


def add(register: Register, project: str, rule: str) -> Finding:
    """A promoted instruction. A finding that says just that already is promoted instead."""
    rule = _clean_rule(register, rule)
    with recording(register, "added") as (findings, _):
        if finding := _finding_that_says(findings, project, rule):
            if finding.status != "open":
                finding.status, finding.closed_at, finding.reason = "open", None, None
                findings.changed(finding, "reopened", "a person added it again")
            _promote(findings, finding, "")
            return finding
        finding = Finding(
            id=findings.unused_id(project, ADDED_CAUSE, rule),
            project=project,
            class_="instruction",
            cause=ADDED_CAUSE,
            wording=Wording(clip(rule, TITLE_CHARACTERS), "A person wrote this rule.", rule),
            status="open",
            tier="human-reviewed",
            created_at=clock.now(),
        )
        findings.changed(finding, "opened", BY_HAND)
    return finding


def _finding_that_says(findings: Findings, project: str, rule: str) -> Finding | None:
    same = (
        one
        for one in findings.standing()
        if one.project == project or (one.project, one.status) == (EVERYWHERE, "open")
        if one.status != "win" and one.class_ != "injection-attempt"
        if one.wording.how_to_apply.casefold().rstrip(".") == rule.casefold().rstrip(".")
    )
    return min(same, key=lambda one: (one.status != "open", one.project != project), default=None)


def promote(register: Register, finding_id: str, reason: str = "") -> Finding:
    """Make a finding human-reviewed: first in line for the agent, and never rewritten."""
    reason = _clean_text(register, reason)
    with _deciding(register, "promoted", finding_id) as (findings, finding):
        _promote(findings, finding, reason)
    return finding


def _promote(findings: Findings, finding: Finding, reason: str) -> None:
    """To keep a promoted rule against its opposite is a new decision, and so the latest word."""
    [listed] = list_findings(findings.db, None, None, finding.id)
    if finding.tier != "human-reviewed" or listed.conflict or listed.reversed_by:
        finding.tier, finding.reason = "human-reviewed", reason or finding.reason
        findings.changed(finding, "promoted", reason or NO_REASON)
        _settle(findings, finding, listed.conflict)


def _settle(findings: Findings, finding: Finding, conflict: str | None) -> None:
    """Note what a rule was kept against, so that the same passage is not asked about again."""
    if conflict:
        from rowen.privacy.secrets import redact

        findings.changed(finding, "kept", redact(conflict))


def keep(register: Register, finding_id: str, reason: str) -> Finding:
    """Promote a finding, even a promoted one: it waits for no review until it has news."""
    with _deciding(register, "promoted", finding_id) as (findings, finding):
        [listed] = list_findings(findings.db, None, None, finding.id)
        finding.tier = "human-reviewed"
        findings.changed(finding, "promoted", reason)
        _settle(findings, finding, listed.conflict)
    return finding


def edit(
    register: Register,
    finding_id: str,
    title: str | None = None,
    why: str | None = None,
    how_to_apply: str | None = None,
    project: str | None = None,
) -> Finding:
    """Reword a finding, or say where it holds. That promotes it, or a harvest could undo it."""
    given = {"title": title, "why": why}
    words = {name: _clean_text(register, text) for name, text in given.items() if text is not None}
    if words.get("title") == "":
        raise UsageError("A finding needs a title.")
    with _deciding(register, "edited", finding_id) as (findings, finding):
        old = finding.wording
        if how_to_apply not in (None, old.how_to_apply):
            words["how_to_apply"] = rule = _clean_rule(register, how_to_apply or "")
            if old.title.rstrip(".") == clip(old.how_to_apply, TITLE_CHARACTERS).rstrip("."):
                words.setdefault("title", clip(rule, TITLE_CHARACTERS))
        finding.wording = msgspec.structs.replace(old, **words)
        finding.tier = "human-reviewed"
        is_moved = project not in (None, finding.project)
        if project and is_moved:
            if _leak_check(register).finds(finding.wording.title, finding.wording.how_to_apply):
                raise RowenError(
                    f"{finding.id} names a private token, so it stays in its project. "
                    "Reword it with --text and --title."
                )
            finding.project = project
        where = MOVED_EVERYWHERE if project == EVERYWHERE else MOVED_TO_PROJECT
        findings.changed(finding, "edited", where if is_moved else BY_HAND)
    return finding


def keep_to_project(register: Register, finding_id: str) -> Finding:
    """Decline to make a lesson hold everywhere. Neither it nor its like is suggested again."""
    with _deciding(register, KEPT_TO_PROJECT, finding_id) as (findings, finding):
        findings.changed(finding, KEPT_TO_PROJECT, "it was suggested for everywhere")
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
    with _deciding(register, status, finding_id) as (findings, finding):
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
    with _deciding(register, "reopened", finding_id) as (findings, finding):
        if finding.status in ("closed", "misfiled"):
            finding.reopen()
            finding.reason = reason or None
            findings.changed(finding, "reopened", reason or NO_REASON)
    return finding


def merge(register: Register, finding_ids: Sequence[str], into: str, reason: str = "") -> Finding:
    """Give the evidence of some findings to another, which keeps its words. All merge, or none."""
    reason = _clean_text(register, reason) or "one cause"
    leaks = _leak_check(register)
    with recording(register, "merged") as (findings, decision):
        heir, *named = (_named(findings, start) for start in (into, *finding_ids))
        absorbed = {finding.id: finding for finding in named if finding is not heir}
        if not absorbed:
            raise RowenError(f"Nothing to merge: each of these is {heir.id}, or is part of it.")
        if leaks.finds(heir.wording.title, heir.wording.why, heir.wording.how_to_apply):
            raise RowenError(
                f"{heir.id} names a private token, so nothing was merged into it. "
                "Merge it into the other, or reword it with `rowen edit`."
            )
        decision.filing = load_filing(findings.db, list(absorbed))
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
    rule = _clean_rule(register, rule)
    wording = Wording(clip(rule, TITLE_CHARACTERS), "A person corrected the agent for this.", rule)
    with recording(register, "made a rule") as (findings, decision):
        first, *others = evidence = _still_waiting(findings, project, candidate)
        decision.filing = _filing_of(evidence)
        finding = findings.open(project, first, wording, "human-reviewed")
        findings.add_occurrence(finding, first, "new")
        for other in others:
            findings.add_occurrence(finding, other, "stacked")
        save_candidates(findings.db, evidence)
    return finding


def dismiss(register: Register, project: str, candidate: Candidate) -> None:
    """Mark a waiting correction as noise, so that no debrief offers it again."""
    with recording(register, "dismissed") as (findings, decision):
        evidence = _still_waiting(findings, project, candidate)
        decision.filing, decision.title = _filing_of(evidence), evidence[0].wording.title
        for one in evidence:
            one.outcome = "noise"
        save_candidates(findings.db, evidence)


def _filing_of(waiting: Sequence[Candidate]) -> Filing:
    keys = ([part or "" for part in identity(one)] for one in waiting)
    return Filing(candidates=[("waiting", None, key) for key in keys])


def _still_waiting(findings: Findings, project: str, candidate: Candidate) -> list[Candidate]:
    """The candidates with this one's cause that are not yet evidence of a finding."""
    same_cause = waiting_with_cause(findings.db, project, candidate)
    free = [one for one in same_cause if not findings.holder(one)]
    if not free:
        raise RowenError("That correction is no longer waiting: it was filed meanwhile.")
    return free


@contextmanager
def _deciding(register: Register, action: str, start: str) -> Iterator[tuple[Findings, Finding]]:
    """The named finding as it is under the write lock, whatever a harvest has just done."""
    with recording(register, action) as (findings, _):
        yield findings, _named(findings, start)


def _named(findings: Findings, start: str) -> Finding:
    return findings.by_id[full_id(findings.db, start)]


def _clean_rule(register: Register, rule: str) -> str:
    if (length := len(one_line(rule))) > MAX_LINE_CHARACTERS:
        raise UsageError(
            f"A rule is one line of up to {MAX_LINE_CHARACTERS} characters, and this has "
            f"{length:,}. Shorten it, or make several. Nothing was changed."
        )
    if not (rule := _clean_text(register, rule)):
        raise UsageError("A rule needs a line of text.")
    return rule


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
