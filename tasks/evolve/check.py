"""Checking against the code: a draft may be withheld, and an existing rule may be retired."""

import hashlib
import re

from rowen.engine.dag import task
from rowen.files.edits import slug_of
from rowen.schemas.evolve import Proposal, Write
from rowen.schemas.evolve_replies import Draft
from rowen.tasks.evolve.anchors import Code, names_in, parse_list, split_anchor
from rowen.tasks.evolve.context import Context, Plan
from rowen.tasks.evolve.distil import Evidence
from rowen.tasks.evolve.project import GLOBAL, Project, RuleFiles
from rowen.tasks.evolve.rules import Rule, referring_to, retired_entry


def clean_draft(code: Code, draft: Draft) -> Draft:
    """`draft` with only the anchors that should be in the project's own code."""
    outside = [name.strip("` ") for name in draft.outside_names]
    anchors = [
        _drop_wrong_hint(code, anchor)
        for anchor in parse_list(", ".join(draft.anchors))
        if split_anchor(anchor)[1] not in outside
    ]
    return draft.model_copy(update={"outside_names": outside, "anchors": anchors})


def _drop_wrong_hint(code: Code, anchor: str) -> str:
    """The model has not seen the code, so a path hint that leads nowhere is dropped."""
    symbol = split_anchor(anchor)[1]
    is_misplaced = not code.find_anchor(anchor).found and code.find_anchor(symbol).found
    return symbol if is_misplaced and not re.search(r"/[^/:]*\.\w+$", anchor) else anchor


def check_draft(context: Context, draft: Draft, evidence: list[Evidence]) -> Proposal:
    """A proposal with no writes yet. It is withheld if it fails a check."""
    pattern = slug_of(draft.pattern or draft.title)
    checks: list[str] = []
    reason = _rejected_before(context.project, pattern) or _why_unsupported(draft, evidence)
    if not reason:
        checks, reason = _check_names(context.code, draft)
    is_thin = len(evidence) == 1 and evidence[0].type == "correction"
    return Proposal(
        pattern=pattern,
        evidence=list(dict.fromkeys(each.citation for each in evidence)),
        risk=draft.risk,
        risk_reason=draft.risk_reason,
        confidence="low" if is_thin else draft.confidence,
        checks=checks,
        outcome="withheld" if reason else "proposed",
        reason=reason,
    )


def _rejected_before(project: Project, pattern: str) -> str | None:
    for rejection in project.rejections():
        if slug_of(rejection.pattern) == slug_of(pattern):
            return f"It was rejected before: {rejection.reason}"
    return None


def _why_unsupported(draft: Draft, evidence: list[Evidence]) -> str | None:
    if not evidence:
        return "It cites no entry of the trace."
    backing = ("feedback", "reference" if draft.kind == "reference" else "correction")
    if any(each.type in backing or each.entry.validated == "false" for each in evidence):
        return None
    return f"Its evidence is only context, which does not make a {draft.kind}."


def _check_names(code: Code, draft: Draft) -> tuple[list[str], str | None]:
    """What the searches found, and why the draft fails if a name is missing from the code."""
    named = names_in("\n".join([draft.title, draft.what, draft.why, *draft.how]))
    absent = [name for name in named if not code.has_name(name)]
    outside = [name for name in absent if any(name in each for each in draft.outside_names)]
    gone = [anchor for anchor in draft.anchors if not code.find_anchor(anchor).found]
    gone += [name for name in absent if name not in outside]
    checks = []
    if found := [name for name in draft.anchors + named if name not in gone + outside]:
        checks.append(f"Found in the code: {', '.join(dict.fromkeys(found))}")
    if outside:
        checks.append(f"Not in the code, and said to be external: {', '.join(outside)}")
    reason = f"It names what is not in the code: {', '.join(dict.fromkeys(gone))}."
    return checks, reason if gone else None


@task
def find_retirements(context: Context) -> list[Plan]:
    """The rules whose anchors have all gone from the code."""
    project = context.project
    return [
        Plan(_retirement(context, skill, rule))
        for skill in (*project.skill_names(), GLOBAL)
        for rule in RuleFiles(project).read_rules(skill)
        if rule.anchors
        and not any(context.code.find_anchor(anchor).found for anchor in rule.anchors)
        and not _rejected_before(project, _retirement_pattern(skill, rule))
    ]


def _retirement_pattern(skill: str, rule: Rule) -> str:
    """A long skill name is cut, so a digest keeps one rejection from covering another rule."""
    digest = hashlib.sha256(skill.encode()).hexdigest()[:4]
    return slug_of(f"retire {rule.kind} {rule.number} {digest} {skill}")


def _retirement(context: Context, skill: str, rule: Rule) -> Proposal:
    file = context.project.rule_file(skill)
    write = Write(
        operation="Retire",
        target=file,
        kind=rule.kind,
        before=rule.text,
        text=retired_entry(rule),
        related=referring_to(rule, RuleFiles(context.project).read(file)),
    )
    symbols = [split_anchor(anchor)[1] for anchor in rule.anchors]
    moved = [symbol for symbol in symbols if context.code.has_name(symbol)]
    return Proposal(
        pattern=_retirement_pattern(skill, rule),
        writes=[write],
        evidence=[f"{anchor} is gone" for anchor in rule.anchors],
        risk="medium" if moved else "low",
        risk_reason=f"The code may only have moved: {', '.join(moved)} occurs elsewhere."
        if moved
        else "The text stays in the file, and deleting the tag brings the rule back.",
        confidence="medium" if moved else "high",
        checks=[
            f"0 matches: {command}"
            for anchor in rule.anchors
            for command in context.code.find_anchor(anchor).commands
        ],
    )
