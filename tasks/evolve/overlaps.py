"""The three counts of rules whose anchors overlap."""

from itertools import combinations

from msgspec.structs import asdict

from rowen.engine.dag import task
from rowen.schemas.evolve import Overlaps, Pair
from rowen.tasks.evolve.anchors import jaccard
from rowen.tasks.evolve.run import Run

OVERLAP = 0.5


def count_overlaps(run: Run) -> Overlaps:
    if not run.project.skill_names():
        run.report.notes.append(f"There are no skills in {run.project.skills}.")
    anchored = [
        (skill, f"{skill} {rule.label}", anchors)
        for skill in run.project.skill_names()
        for rule in run.rules_of(skill)
        if (anchors := rule.anchors)
    ]
    overlaps = Overlaps()
    for (skill, name, anchors), (other_skill, other_name, others) in combinations(anchored, 2):
        score = jaccard(anchors, others)
        if score < OVERLAP:
            continue
        pair = Pair(name, other_name, round(score, 2))
        if skill == other_skill:
            overlaps.within_skill.append(pair)
        else:
            overlaps.cross_skill.append(pair)
            if score == 1:
                overlaps.identical_across_skills.append(pair)
    run.report.overlaps = overlaps
    run.report.counts = {name: len(pairs) for name, pairs in asdict(overlaps).items()}
    return overlaps


diagnose = task(count_overlaps)
