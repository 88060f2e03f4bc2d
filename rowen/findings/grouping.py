"""The findings that no model makes: the detectors' candidates, grouped by equal cause."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from rowen.findings.lifecycle import Findings
from rowen.register import candidates as stored
from rowen.register.findings import mark_outdated
from rowen.register.sessions import by_session
from rowen.schemas.findings import (
    EVERYWHERE,
    LESSON_CLASSES,
    REFUTED,
    Candidate,
    Finding,
    occurrence_key,
)

Cause = tuple[str, str, str]
"""Project, class and cause key."""

SESSIONS_TO_OPEN = 2


def group_by_cause(findings: Findings, only: Collection[str] = ()) -> int:
    """File the detectors' new candidates, or `only` some classes; return how many are waiting."""
    db = findings.db
    groups: dict[Cause, list[Candidate]] = defaultdict(list)
    for project, candidate in stored.ungrouped_by_detectors(db):
        if not only or candidate.class_ in only:
            groups[project, _kind(candidate.class_), candidate.cause].append(candidate)
    if not groups:
        return 0
    known, lineages = findings_by_cause(findings), by_session(db, "lineage_id")
    # A model judges people's words better than the detectors do, but not tool errors.
    noise = {event for event, class_ in stored.called_noise_by_model(db) if class_ != "friction"}
    guesses = {one.event_id: one for _, one in stored.undecided_by_similarity(db)}
    for cause, candidates in groups.items():
        for candidate in candidates:
            candidate.outcome = "noise" if candidate.event_id in noise else "waiting"
        evidence = [candidate for candidate in candidates if candidate.outcome == "waiting"]
        finding = known.get(cause) or known.get((EVERYWHERE, *cause[1:]))
        _file_cause(findings, cause, evidence, finding, lineages, guesses)
    filed = [candidate for candidates in groups.values() for candidate in candidates]
    stored.save_candidates(db, filed)
    return sum(candidate.outcome == "waiting" for candidate in filed)


def _kind(class_: str) -> str:
    """A lesson is the same whether or not it came with a complaint."""
    return LESSON_CLASSES[0] if class_ in LESSON_CLASSES else class_


def is_enough(evidence: Sequence[Candidate], lineages: Mapping[str, str]) -> bool:
    """Whether some candidates of one cause make a finding."""
    sessions = {lineages[candidate.session_id] for candidate in evidence}
    if len(sessions) >= SESSIONS_TO_OPEN or any(one.standing for one in evidence):
        return True
    # A hint is given only when its error comes again, and that is the second session.
    has_hint = any(one.failed_program is not None for one in evidence)
    return has_hint and best_worded(evidence).wording.instructive


def best_worded(evidence: Sequence[Candidate]) -> Candidate:
    """The surest, unless one shows that a tool error needs no fix."""
    refuted = (one for one in evidence if (one.class_, one.confidence) == ("friction", REFUTED))
    fixes = Counter(
        one.wording.how_to_apply
        for one in evidence
        if one.class_ == "friction" and one.wording.instructive
    )
    best = next(refuted, None) or max(
        evidence, key=lambda one: (one.confidence, fixes[one.wording.how_to_apply])
    )
    # Where sessions put different things in one thing's place, most must agree.
    _, instead, replaced = best.wording.how_to_apply.partition(" instead of ")
    rivals = sum(count for fix, count in fixes.items() if instead and fix.endswith(replaced))
    if rivals and 2 * fixes[best.wording.how_to_apply] <= rivals:
        return replace(best, wording=replace(best.wording, instructive=False))
    return best


def _file_cause(
    findings: Findings,
    cause: Cause,
    candidates: list[Candidate],
    finding: Finding | None,
    lineages: dict[str, str],
    guesses: dict[str, Candidate],
) -> None:
    """Stack one cause's candidates on its finding, open one for them, or leave them waiting."""
    project, class_, _ = cause
    if class_ == "friction":
        candidates = _without_other_errors(findings, candidates, finding)
    free = []
    for candidate in candidates:
        holder = findings.holder(candidate)
        if holder and occurrence_key(candidate) not in guesses:
            findings.add_occurrence(holder, candidate, "stacked")
            # A model got to this event first, so the cause has a finding under another name.
            finding = finding or (holder if _kind(holder.class_) == class_ else None)
        else:
            free.append(candidate)
    if not (finding or is_enough(free, lineages)):
        return
    # What a detector is sure of outranks a guess from similarity.
    keys = guesses.keys() & set(map(occurrence_key, free))
    findings.unfile([guesses.pop(key) for key in sorted(keys)])
    if not finding:
        best = best_worded(free)
        finding = findings.open(project, best, best.wording, "automatic")
        findings.add_occurrence(finding, free.pop(0), "new")
    elif free and _may_reword(finding, best_worded(free)):
        mark_outdated(findings.db, [finding.id])
    for candidate in free:
        findings.add_occurrence(finding, candidate, "stacked")


def _without_other_errors(
    findings: Findings, candidates: list[Candidate], finding: Finding | None
) -> list[Candidate]:
    """One call can fail in two ways, and a model may have filed it under the other.

    A cause's fix is given only by the finding that has the cause, or else most of its events.
    """
    holders = [findings.holder(one) for one in candidates]
    held = Counter(one.id for one in holders if one)
    own = finding.id if finding else max(held, key=held.__getitem__, default=None)
    return [
        one
        for one, holder in zip(candidates, holders, strict=True)
        if not holder or holder.id == own or holder.tier != "agent-reviewed"
    ]


def _may_reword(finding: Finding, best: Candidate) -> bool:
    """A later session may be the first to show a fix, that none is needed, or a clean rule."""
    if best.class_ == "friction":
        return best.wording != finding.wording
    return best.wording.instructive and not finding.wording.instructive


def findings_by_cause(findings: Findings) -> dict[Cause, Finding]:
    """Where each cause has gone before, through any merge."""
    known = {
        (project, _kind(class_), cause): finding
        for project, class_, cause, finding_id in sorted(stored.filed_causes(findings.db))
        if (finding := findings.get(finding_id))
        and finding.project in (project, EVERYWHERE)
        and _kind(finding.class_) == _kind(class_)
    }
    for opened in findings.by_id.values():
        if heir := findings.get(opened.id):
            known[heir.project, _kind(opened.class_), opened.cause] = heir
    return known | {
        (project, other, cause): finding
        for (project, class_, cause), finding in known.items()
        if class_ in LESSON_CLASSES
        for other in LESSON_CLASSES
    }
