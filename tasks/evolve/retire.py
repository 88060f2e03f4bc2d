"""Proposing to retire rules whose anchors have all gone from the code."""

import hashlib

from rowen.files.edits import slug_of
from rowen.schemas.evolve import Proposal, Write
from rowen.tasks.evolve.anchors import split_anchor
from rowen.tasks.evolve.check import rejected_before
from rowen.tasks.evolve.plan import referring_to
from rowen.tasks.evolve.project import GLOBAL
from rowen.tasks.evolve.render import retired_entry
from rowen.tasks.evolve.rules import Rule
from rowen.tasks.evolve.run import Run


def find_retirements(run: Run) -> list[Proposal]:
    return [
        retirement(run, skill, rule)
        for skill in (*run.project.skill_names(), GLOBAL)
        for rule in run.rules_of(skill)
        if rule.anchors
        and not any(run.code.find_anchor(anchor).found for anchor in rule.anchors)
        and not rejected_before(run, pattern_of(skill, rule))
    ]


def pattern_of(skill: str, rule: Rule) -> str:
    """A long skill name is cut, so a digest keeps one rejection from covering another rule."""
    digest = hashlib.sha256(skill.encode()).hexdigest()[:4]
    return slug_of(f"retire {rule.kind} {rule.number} {digest} {skill}")


def retirement(run: Run, skill: str, rule: Rule) -> Proposal:
    file = run.project.file_of(skill)
    write = Write(
        operation="Retire",
        target=file,
        kind=rule.kind,
        before=rule.text,
        text=retired_entry(rule),
        related=referring_to(rule, run.text_of(file)),
    )
    symbols = [split_anchor(anchor)[1] for anchor in rule.anchors]
    moved = [symbol for symbol in symbols if run.code.has_name(symbol)]
    return Proposal(
        pattern=pattern_of(skill, rule),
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
            for command in run.code.find_anchor(anchor).commands
        ],
    )
