"""Choosing the hints: for each error that a project has mended, the fix that most sessions used."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from rowen.feed.hints import error_shape
from rowen.feed.text import advice_line
from rowen.findings.written_rules import WrittenRules
from rowen.schemas.views import Hint, Mending, OpenFinding

Error = tuple[str, str, tuple[str, ...], str]
"""The project, the program, its arguments at fault, and the error's line."""


def choose_hints(
    finding: OpenFinding, mendings: Sequence[Mending], rules: WrittenRules
) -> list[Hint]:
    is_promoted = finding.tier == "human-reviewed"
    if not (finding.instructive or is_promoted):
        return []
    is_reworded = is_promoted and all(one.fix != finding.advice for one in mendings)
    errors: dict[Error, list[Mending]] = defaultdict(list)
    for one in mendings:
        errors[one.project, one.program, tuple(one.words), error_shape(one.quote)].append(one)
    hints = []
    for (project, program, words, error), alike in sorted(errors.items()):
        best = _agreed(alike)
        if best and (is_promoted or not rules.opposite_of(best.fix)):
            text = advice_line(finding.advice if is_reworded else best.fix)
            hints.append(Hint(finding.id, project, text, program, list(words), best.unless, error))
    return hints


def _agreed(mendings: Sequence[Mending]) -> Mending | None:
    """Where one error was mended in several ways, most must agree."""
    [(fix, count)] = Counter(one.fix for one in mendings).most_common(1)
    return next(one for one in mendings if one.fix == fix) if 2 * count > len(mendings) else None
