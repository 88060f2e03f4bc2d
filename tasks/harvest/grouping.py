"""Consolidating the detectors' candidates, by equal cause."""

from collections import defaultdict

from rowen.findings.lifecycle import Findings
from rowen.register.candidates import load_candidates, save_candidates
from rowen.register.rows import column
from rowen.register.store import Connection
from rowen.schemas.findings import Candidate, Finding
from rowen.tasks.harvest.run import Run

Cause = tuple[str, str, str]
"""Project, class and cause key."""

SESSIONS_TO_OPEN = 2
UNSETTLED_CAUSES = """
    origin = 'detector' AND coalesce(outcome, 'waiting') = 'waiting'
    AND (project, class, cause) IN (
        SELECT project, class, cause FROM candidates WHERE origin = 'detector' AND outcome IS NULL)
"""
# A model judges people's words better than the detectors do, but not tool errors.
OVERRULED = """
    SELECT event_id FROM candidates
    WHERE origin = 'model' AND outcome = 'noise' AND class != 'friction'
"""


def group_by_cause(run: Run, findings: Findings) -> None:
    db = findings.db
    groups: dict[Cause, list[Candidate]] = defaultdict(list)
    for project, candidate in load_candidates(db, UNSETTLED_CAUSES):
        groups[project, candidate.class_, candidate.cause].append(candidate)
    if not groups:
        return
    known = findings_by_cause(db, findings)
    lineages = dict(db.execute("SELECT session_id, lineage_id FROM sessions").fetchall())
    noise = set(column(db, OVERRULED))
    for cause, candidates in groups.items():
        for candidate in candidates:
            candidate.outcome = "noise" if candidate.event_id in noise else "waiting"
        evidence = [candidate for candidate in candidates if candidate.outcome == "waiting"]
        settle(findings, cause, evidence, known.get(cause), lineages)
    settled = [candidate for candidates in groups.values() for candidate in candidates]
    run.summary.waiting = sum(candidate.outcome == "waiting" for candidate in settled)
    save_candidates(db, settled)


def settle(
    findings: Findings,
    cause: Cause,
    candidates: list[Candidate],
    finding: Finding | None,
    lineages: dict[str, str],
) -> None:
    """Stack one cause's candidates on its finding, open one for them, or leave them waiting."""
    project, class_, _ = cause
    free = []
    for candidate in candidates:
        if holder := findings.holder(candidate):
            findings.add_occurrence(holder, candidate, "stacked")
            # A model got to this event first, so the cause has a finding under another name.
            finding = finding or (holder if holder.class_ == class_ else None)
        else:
            free.append(candidate)
    sessions = {lineages[candidate.session_id] for candidate in free}
    if not finding and (len(sessions) >= SESSIONS_TO_OPEN or any(one.standing for one in free)):
        best = max(free, key=lambda candidate: candidate.confidence)
        finding = findings.open(project, best, best.wording, "automatic")
        findings.add_occurrence(finding, free.pop(0), "new")
    if finding:
        for candidate in free:
            findings.add_occurrence(finding, candidate, "stacked")


def findings_by_cause(db: Connection, findings: Findings) -> dict[Cause, Finding]:
    """Where each cause has gone before, through any merge."""
    filed = db.execute(
        """SELECT project, class, cause, arg_min(finding_id, occurred_at) FROM candidates
           WHERE origin = 'detector' AND finding_id IS NOT NULL GROUP BY ALL"""
    ).fetchall()
    known = {
        (project, class_, cause): finding
        for project, class_, cause, finding_id in filed
        if (finding := findings.get(finding_id))
        and (finding.project, finding.class_) == (project, class_)
    }
    for opened in findings.by_id.values():
        if heir := findings.get(opened.id):
            known[heir.project, opened.class_, opened.cause] = heir
    return known
