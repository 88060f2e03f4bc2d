"""Ranking what waits for a person. What they have accepted and dismissed moves the ranks."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from rowen.findings.written_rules import WrittenRules
from rowen.schemas.findings import AGENT_WORDED, EVERYWHERE, LESSON_CLASSES
from rowen.schemas.views import Choice, OpenFinding, Verdict
from rowen.text.polarity import say_the_same
from rowen.text.similarity import Index, overlap

# A suggestion in the very words of a decided one moves this far, on a scale from 0 to 1.
VERDICT_WEIGHT = 0.6
SESSION_WEIGHT = 0.1
ALIKE_ENOUGH = 0.6
NEIGHBOURS = 5


def rank_suggestions(
    guesses: Sequence[OpenFinding],
    findings: Sequence[OpenFinding],
    choices: Mapping[str, Choice],
    rules: Mapping[str, WrittenRules],
    verdicts: Sequence[Verdict],
) -> None:
    """Set the choices' ranks as suggestions. `findings` are all that are open, best first."""
    index = Index([verdict.text for verdict in verdicts])

    def score(finding: OpenFinding) -> float:
        near = (verdicts[at] for at, _ in index.nearest(finding.advice, NEIGHBOURS))
        likeness = {True: 0.0, False: 0.0}
        for one in near:
            share = overlap(one.text, finding.advice)
            likeness[one.is_accepted] = max(likeness[one.is_accepted], share)
        taught = VERDICT_WEIGHT * (likeness[True] - likeness[False])
        return finding.confidence + SESSION_WEIGHT * math.log(max(1, finding.sessions)) + taught

    told_in = defaultdict(list)
    for finding in findings:
        if choices[finding.id].rank:
            told_in[finding.project].append(finding)
    ranked: Counter[str] = Counter()
    # What a person has asked an agent to remember comes first.
    ordered = sorted(guesses, key=lambda one: (not one.cause.startswith(AGENT_WORDED), -score(one)))
    for finding in ordered:
        choice, written, advice = choices[finding.id], rules.get(finding.project), finding.advice
        if written and (path := written.file_with(finding.advice)):
            choice.reason, choice.written_in = f"{path.name} already says it", str(path)
        elif twin := next(
            (t for t in told_in[finding.project] if say_the_same(t.advice, advice)), None
        ):
            choice.reason = f"{twin.id} says the same"
        else:
            ranked[finding.project] += 1
            choice.suggestion_rank = ranked[finding.project]
    told = [one for one in findings if choices[one.id].rank and one.class_ in LESSON_CLASSES]
    for rank, finding in enumerate(_taught_in_two_projects(told), 1):
        choices[finding.id].everywhere_rank = rank


def _taught_in_two_projects(lessons: Sequence[OpenFinding]) -> list[OpenFinding]:
    """Of each set of like lessons, the first; none if a person has said where one holds."""
    index = Index([lesson.advice for lesson in lessons])
    groups: dict[int, list[OpenFinding]] = defaultdict(list)
    first: dict[int, int] = {}
    for at, lesson in enumerate(lessons):
        near = (other for other, _ in index.nearest(lesson.advice, NEIGHBOURS) if other < at)
        alike = (n for n in near if say_the_same(lessons[n].advice, lesson.advice, ALIKE_ENOUGH))
        first[at] = first.get(next(alike, at), at)
        groups[first[at]].append(lesson)
    return [
        group[0]
        for group in groups.values()
        if len(projects := {one.project for one in group}) > 1 and EVERYWHERE not in projects
        if not any(one.is_kept_to_project for one in group)
    ]
