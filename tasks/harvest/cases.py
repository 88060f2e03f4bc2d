"""A case for the strong model: what it is shown, and how its decisions are applied.

It only proposes: what the lifecycle forbids is not done.
"""

import json
from collections.abc import Sequence
from itertools import zip_longest

from rowen.findings.grouping import findings_by_cause
from rowen.findings.lifecycle import Findings
from rowen.models.request import Request, as_data
from rowen.privacy.leaks import LeakCheck
from rowen.register import events
from rowen.register.candidates import candidates_citing
from rowen.schemas.events import Event
from rowen.schemas.findings import AGENT_WORDED, Candidate, Finding, Wording
from rowen.schemas.replies import Decision, Decisions
from rowen.schemas.runs import Value
from rowen.tasks.harvest.check import dropped, names_private_token, without_copied_output
from rowen.tasks.harvest.lines import failed_calls
from rowen.text import clip, clip_middle, one_line
from rowen.text.polarity import are_opposed
from rowen.text.similarity import Index

MAX_FINDINGS = 60
NEIGHBOURS = 12
# Among more than this, a case takes so few candidates that each has room for all its neighbours.
MANY_FINDINGS = 500
QUOTE_CHARACTERS, FIELD_CHARACTERS, CONTEXT_CHARACTERS = 400, 240, 160
SAID_BY_PEOPLE = ("correction", "compact-delta")


class Case(Value, frozen=True):
    """One request's worth of one project's candidates. Keys are the names that the model sees."""

    project: str
    candidates: dict[str, Candidate]
    findings: dict[str, Finding]
    holders: dict[str, str]
    """For a candidate whose event is an occurrence already: the name of that finding."""
    contexts: dict[str, dict[str, str]]
    """By event id: what the agent did around a quote."""

    def request(self) -> Request[Decisions]:
        findings = [
            {"id": name, "status": found.status, "tier": found.tier, "kind": found.class_}
            | _described(found.wording)
            | ({"reason": clip(found.reason, FIELD_CHARACTERS)} if found.reason else {})
            for name, found in self.findings.items()
        ]
        candidates = [
            {"id": name, "kind": one.class_, "quote": clip_middle(one.quote, QUOTE_CHARACTERS)}
            | self.contexts.get(one.event_id, {})
            | _described(one.wording)
            | ({"already_in": self.holders[name]} if name in self.holders else {})
            for name, one in self.candidates.items()
        ]
        sections = (
            as_data(label, "\n".join(json.dumps(row, ensure_ascii=False) for row in rows))
            for label, rows in (("findings", findings), ("candidates", candidates))
        )
        return Request("harvest-consolidate", "\n".join(sections), Decisions)


def _described(wording: Wording) -> dict[str, str | bool]:
    return {
        "title": clip(wording.title, FIELD_CHARACTERS),
        "why": clip(wording.why, FIELD_CHARACTERS),
        "how_to_apply": clip(wording.how_to_apply, FIELD_CHARACTERS),
        "scope": wording.scope,
        "self_correcting": not wording.instructive,
    }


def case_for(project: str, candidates: list[Candidate], findings: Findings) -> Case:
    """Closed and misfiled findings are shortlisted too; those of other projects never are."""
    own = sorted((f for f in findings.standing() if f.project == project), key=lambda f: f.id)
    own = [f for f in own if f.tier == "human-reviewed" or not f.cause.startswith(AGENT_WORDED)]
    if len(own) > MANY_FINDINGS:
        candidates = candidates[: MAX_FINDINGS // NEIGHBOURS]
    named = {f"c{number}": candidate for number, candidate in enumerate(candidates, 1)}
    held = {
        name: holder
        for name, candidate in named.items()
        if (holder := findings.holder(candidate)) and holder.project == project
    }
    nearest = own
    if len(own) > MAX_FINDINGS:
        index = Index([searchable(finding) for finding in own])
        hits = [index.nearest(searchable(candidate), NEIGHBOURS) for candidate in candidates]
        # Every candidate's best neighbour goes in before any candidate's second best.
        nearest = [own[hit[0]] for rank in zip_longest(*hits) for hit in rank if hit]
    shortlist = list({found.id: found for found in (*held.values(), *nearest)}.values())
    names = {found.id: f"f{number}" for number, found in enumerate(shortlist[:MAX_FINDINGS], 1)}
    surroundings = events.surroundings(findings.db, [one.event_id for one in candidates])
    return Case(
        project,
        named,
        {name: findings.by_id[finding_id] for finding_id, name in names.items()},
        {name: names[holder.id] for name, holder in held.items()},
        {id_: quote_context(id_, nearby) for id_, nearby in surroundings.items()},
    )


def quote_context(event_id: str, nearby: Sequence[Event]) -> dict[str, str]:
    """Only the agent's own words and calls: a tool's output could give the model orders."""
    at = [event.event_id for event in nearby].index(event_id)
    cited = nearby[at]
    before, after = (
        [event for event in side if event.kind in ("reply", "tool_call")]
        for side in (nearby[:at], nearby[at + 1 :])
    )
    shown = {"before": before[-1:], "after": after}
    if cited.kind == "tool_error" or cited.form == "diagnostic":
        failed = failed_calls(nearby) | {one.call_id for one in nearby if one.form == "diagnostic"}
        call = [one for one in before if one.event_id == cited.call_id]
        tool = (call or [cited])[0].tool
        # The result of a call at the very end is out of sight.
        retries = [one for one in after if one.tool == tool and one is not nearby[-1]]
        shown = {
            "failed_call": call,
            "next_success": [one for one in retries if one.event_id not in failed],
        }
    return {
        name: clip_middle(one_line(found[0].text), CONTEXT_CHARACTERS)
        for name, found in shown.items()
        if found
    }


def searchable(record: Candidate | Finding) -> str:
    wording = record.wording
    return f"{record.cause} {wording.title} {wording.how_to_apply} {wording.why}"


def apply_decisions(
    case: Case, reply: Decisions, findings: Findings, leaks: LeakCheck
) -> dict[str, Candidate]:
    """The candidates that were decided, by name, each with its outcome."""
    first = {decision.candidate: decision for decision in reversed(reply.decisions)}
    decisions = [first[name] for name in case.candidates if name in first]
    decided: dict[str, Candidate] = {}
    event_ids = [candidate.event_id for candidate in case.candidates.values()]
    tool_output = "\n".join(events.tool_output(findings.db, event_ids))
    # A candidate may stack on another of its batch, which must have its finding by then.
    for decision in sorted(decisions, key=lambda decision: decision.target in case.candidates):
        candidate = case.candidates[decision.candidate]
        wording = _wording_for(candidate, decision, tool_output)
        if names_private_token(wording, leaks):
            candidate = dropped(candidate, "leak")
        elif decision.action == "noise":
            candidate.outcome = "noise"
        else:
            _file_candidate(case, candidate, decision, wording, findings)
        decided[decision.candidate] = candidate
    return decided


def _wording_for(candidate: Candidate, decision: Decision, tool_output: str) -> Wording:
    wording = decision.lesson.wording() if decision.lesson else candidate.wording
    if not wording.title:
        return candidate.wording
    quote = "" if candidate.class_ in SAID_BY_PEOPLE else candidate.quote
    return without_copied_output(wording, f"{tool_output}\n{quote}")


def _file_candidate(
    case: Case, candidate: Candidate, decision: Decision, wording: Wording, findings: Findings
) -> None:
    is_win = candidate.class_ == "process-win"
    joins = decision.action in ("stack", "reopen", "group")
    target = _named_finding(case, decision.target, findings) if joins else None
    if target and not _fits(candidate, target):
        target = None
    holder = findings.holder(candidate)
    finding = target or holder or _closed_with_same_cause(case, candidate, findings)
    if not finding:
        finding = findings.open(case.project, candidate, wording, "agent-reviewed")
        findings.add_occurrence(finding, candidate, "win" if is_win else "new")
        return

    absorbed = [_named_finding(case, name, findings) for name in decision.absorb]
    has_grouped = False
    if target and decision.action == "group":
        for other in filter(None, absorbed):
            if not other.merged_into and not contradicts(other.wording, target.wording):
                has_grouped |= findings.absorb(other, target, "the model found one cause")
    if _fits(candidate, finding) and (decision.lesson or finding.tier == "automatic"):
        findings.review(finding, wording, f"with the evidence of event {candidate.event_id}")
    findings.add_occurrence(finding, candidate, "stacked")
    if has_grouped and candidate.outcome == "stacked":
        candidate.outcome = "grouped"


def _closed_with_same_cause(case: Case, candidate: Candidate, findings: Findings) -> Finding | None:
    """The closed or misfiled finding of the cause that a detector sees in the same event."""
    causes = [
        one.cause
        for one in candidates_citing(findings.db, [candidate.event_id])
        if (one.origin, one.class_) == ("detector", candidate.class_)
    ]
    known = findings_by_cause(findings) if causes else {}
    same = filter(None, (known.get((case.project, candidate.class_, cause)) for cause in causes))
    return next((found for found in same if found.status in ("closed", "misfiled")), None)


def _named_finding(case: Case, name: str | None, findings: Findings) -> Finding | None:
    """The finding as it is now: a person may have changed it while the model was answering."""
    if name in case.findings:
        return findings.get(case.findings[name].id)
    if name in case.candidates:
        return findings.get(case.candidates[name].finding_id or "")
    return None


def _fits(candidate: Candidate, finding: Finding) -> bool:
    """Wins, injection attempts and problems are never evidence for one another."""
    kept_apart = ("process-win", "injection-attempt")
    if candidate.class_ in kept_apart or finding.class_ in kept_apart:
        return candidate.class_ == finding.class_
    return not contradicts(candidate.wording, finding.wording)


def contradicts(one: Wording, other: Wording) -> bool:
    return are_opposed(one.how_to_apply, other.how_to_apply)
