"""Applying the strong model's decisions. It proposes; what the lifecycle forbids is not done."""

from rowen.findings.lifecycle import Findings
from rowen.privacy.leaks import LeakCheck
from rowen.register.rows import column
from rowen.schemas.findings import Candidate, Finding, Wording
from rowen.schemas.replies import Decision, Decisions
from rowen.tasks.harvest.check import dropped, names_private_token, without_copied_output
from rowen.tasks.harvest.grouping import findings_by_cause
from rowen.tasks.harvest.shortlist import Case
from rowen.text.polarity import are_opposed

SAID_BY_PEOPLE = ("correction", "compact-delta")
TOOL_OUTPUT = """
    SELECT text FROM events
    WHERE kind IN ('tool_result', 'tool_error') AND event_id IN (SELECT unnest(?::VARCHAR[]))
"""


def apply_decisions(
    case: Case, reply: Decisions, findings: Findings, leaks: LeakCheck
) -> dict[str, Candidate]:
    """The candidates that were decided, by name, each with its outcome."""
    first = {decision.candidate: decision for decision in reversed(reply.decisions)}
    decisions = [first[name] for name in case.candidates if name in first]
    decided: dict[str, Candidate] = {}
    event_ids = [candidate.event_id for candidate in case.candidates.values()]
    tool_output = "\n".join(column(findings.db, TOOL_OUTPUT, [event_ids]))
    # A candidate may stack on another of its batch, which must have its finding by then.
    for decision in sorted(decisions, key=lambda decision: decision.target in case.candidates):
        candidate = case.candidates[decision.candidate]
        wording = wording_for(candidate, decision, tool_output)
        if names_private_token(wording, leaks):
            candidate = dropped(candidate, "leak")
        elif decision.action == "noise":
            candidate.outcome = "noise"
        else:
            file_candidate(case, candidate, decision, wording, findings)
        decided[decision.candidate] = candidate
    return decided


def wording_for(candidate: Candidate, decision: Decision, tool_output: str) -> Wording:
    wording = decision.lesson.wording() if decision.lesson else candidate.wording
    if not wording.title:
        return candidate.wording
    quote = "" if candidate.class_ in SAID_BY_PEOPLE else candidate.quote
    return without_copied_output(wording, f"{tool_output}\n{quote}")


def file_candidate(
    case: Case, candidate: Candidate, decision: Decision, wording: Wording, findings: Findings
) -> None:
    is_win = candidate.class_ == "process-win"
    joins = decision.action in ("stack", "reopen", "group")
    target = named_finding(case, decision.target, findings) if joins else None
    if target and not fits(candidate, target):
        target = None
    holder = findings.holder(candidate)
    finding = target or holder or put_away_twin(case, candidate, findings)
    if not finding:
        finding = findings.open(case.project, candidate, wording, "agent-reviewed")
        findings.add_occurrence(finding, candidate, "win" if is_win else "new")
        return

    absorbed = [named_finding(case, name, findings) for name in decision.absorb]
    has_grouped = False
    if target and decision.action == "group":
        for other in filter(None, absorbed):
            if not other.merged_into and not contradicts(other.wording, target.wording):
                has_grouped |= findings.absorb(other, target, "the model found one cause")
    if fits(candidate, finding) and (decision.lesson or finding.tier == "automatic"):
        findings.review(finding, wording, f"with the evidence of event {candidate.event_id}")
    findings.add_occurrence(finding, candidate, "stacked")
    if has_grouped and candidate.outcome == "stacked":
        candidate.outcome = "grouped"


def put_away_twin(case: Case, candidate: Candidate, findings: Findings) -> Finding | None:
    """The closed or misfiled finding of the cause that a detector sees in the same event."""
    causes = column(
        findings.db,
        "SELECT cause FROM candidates WHERE origin = 'detector' AND event_id = ? AND class = ?",
        [candidate.event_id, candidate.class_],
    )
    known = findings_by_cause(findings.db, findings) if causes else {}
    twins = filter(None, (known.get((case.project, candidate.class_, cause)) for cause in causes))
    return next((twin for twin in twins if twin.status in ("closed", "misfiled")), None)


def named_finding(case: Case, name: str | None, findings: Findings) -> Finding | None:
    """The finding as it is now: a person may have changed it while the model was answering."""
    if name in case.findings:
        return findings.get(case.findings[name].id)
    if name in case.candidates:
        return findings.get(case.candidates[name].finding_id or "")
    return None


def fits(candidate: Candidate, finding: Finding) -> bool:
    """Wins, injection attempts and problems are never evidence for one another."""
    kept_apart = ("process-win", "injection-attempt")
    if candidate.class_ in kept_apart or finding.class_ in kept_apart:
        return candidate.class_ == finding.class_
    return not contradicts(candidate.wording, finding.wording)


def contradicts(one: Wording, other: Wording) -> bool:
    return are_opposed(one.how_to_apply, other.how_to_apply)
