"""Checking a draft against its evidence, earlier rejections and the code."""

import re

from rowen.files.edits import slug_of
from rowen.schemas.evolve import Proposal
from rowen.schemas.evolve_replies import Draft
from rowen.tasks.evolve.anchors import parse_list, split_anchor
from rowen.tasks.evolve.code import Code, names_in
from rowen.tasks.evolve.distil import Lesson
from rowen.tasks.evolve.run import Run


def check_lesson(run: Run, lesson: Lesson) -> Proposal:
    """A proposal with no writes yet. It is withheld if it fails a check."""
    draft = lesson.draft
    draft.outside_names = [name.strip("` ") for name in draft.outside_names]
    draft.anchors = [
        located(run.code, anchor)
        for anchor in parse_list(", ".join(draft.anchors))
        if split_anchor(anchor)[1] not in draft.outside_names
    ]
    is_thin = len(lesson.evidence) == 1 and lesson.evidence[0].type == "correction"
    proposal = Proposal(
        pattern=slug_of(draft.pattern or draft.title),
        evidence=list(dict.fromkeys(each.citation for each in lesson.evidence)),
        risk=draft.risk,
        risk_reason=draft.risk_reason,
        confidence="low" if is_thin else draft.confidence,
    )
    reason = rejected_before(run, proposal.pattern) or unsupported(lesson)
    if reason := reason or check_names(run.code, draft, proposal):
        proposal.outcome, proposal.reason = "withheld", reason
    return proposal


def rejected_before(run: Run, pattern: str) -> str | None:
    for rejection in run.rejections():
        if slug_of(rejection.pattern) == slug_of(pattern):
            return f"It was rejected before: {rejection.reason}"
    return None


def unsupported(lesson: Lesson) -> str | None:
    if not lesson.evidence:
        return "It cites no entry of the trace."
    is_reference = lesson.draft.kind == "reference"
    backing = ("reference", "feedback") if is_reference else ("feedback", "correction")
    if any(each.type in backing or each.entry.validated == "false" for each in lesson.evidence):
        return None
    return f"Its evidence is only context, which does not make a {lesson.draft.kind}."


def located(code: Code, anchor: str) -> str:
    """The model has not seen the code, so a path hint that leads nowhere is dropped."""
    symbol = split_anchor(anchor)[1]
    is_misplaced = not code.find_anchor(anchor).found and code.find_anchor(symbol).found
    return symbol if is_misplaced and not re.search(r"/[^/:]*\.\w+$", anchor) else anchor


def check_names(code: Code, draft: Draft, proposal: Proposal) -> str | None:
    """Note what was found in `proposal`, and say what is gone."""
    named = names_in("\n".join([draft.title, draft.what, draft.why, *draft.how]))
    absent = [name for name in named if not code.has_name(name)]
    outside = [name for name in absent if any(name in each for each in draft.outside_names)]
    gone = [anchor for anchor in draft.anchors if not code.find_anchor(anchor).found]
    gone += [name for name in absent if name not in outside]
    if found := [name for name in draft.anchors + named if name not in gone + outside]:
        proposal.checks.append(f"Found in the code: {', '.join(dict.fromkeys(found))}")
    if outside:
        proposal.checks.append(f"Not in the code, and said to be external: {', '.join(outside)}")
    return f"It names what is not in the code: {', '.join(dict.fromkeys(gone))}." if gone else None
