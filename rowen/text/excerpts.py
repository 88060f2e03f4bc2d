"""The telling parts of a long error or summary. Each part is copied, so that it can be quoted."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rowen.text import GAP, clip, clip_middle, one_line
from rowen.text.similarity import Index

# The first names why something could not run; the second only that it went wrong.
CAUSE_SIGNS = (
    re.compile(
        r"not (?:found|installed|permitted|allowed|recogni[sz]ed)|no such|no module|denied|refused"
        r"|unrecogni[sz]ed|unknown (?:option|flag|command)|timed out|fatal:|panic:",
        re.IGNORECASE,
    ),
    re.compile(
        r"error\b|exception\b|\bfail|cannot|can't|could not|unable|invalid|missing|conflict",
        re.IGNORECASE,
    ),
)
ABOUT_THE_PERSON = re.compile(
    r"\b(?:user|human|request|intent|prefer\w*|constraints?|instructions?|decisions?"
    r"|never|always|must|do not|don't)\b",
    re.IGNORECASE,
)
CODE_BLOCK = re.compile(r"^[ \t]*```\w*[ \t\r]*\n.*?^[ \t]*```[ \t\r]*$", re.DOTALL | re.MULTILINE)
SHORT_SUMMARY_CHARACTERS, SUMMARY_LINE_CHARACTERS = 3000, 600
LINES_PER_TOPIC = 3


def error_excerpt(error: str, characters: int) -> str:
    """The lines that name a cause, wherever they are, and both ends as far as there is room."""
    if len(whole := one_line(error)) <= characters:
        return whole
    lines = list(dict.fromkeys(filter(None, map(one_line, error.splitlines()))))
    share = characters if len(lines) == 1 else characters // 2
    causes = [at for sign in CAUSE_SIGNS for at, line in enumerate(lines) if sign.search(line)]
    kept: dict[int, str] = {}
    room = characters + len(GAP)
    for at in dict.fromkeys((*causes[:1], len(lines) - 1, 0, *causes, *range(len(lines)))):
        part = _from_cause(lines[at], min(share, room - len(GAP)))
        if part:
            kept[at] = part
            room -= len(part) + len(GAP)
    return GAP.join(kept[at] for at in sorted(kept))


def _from_cause(line: str, characters: int) -> str:
    """Nothing, if what fits is too little to read."""
    if len(line) <= characters:
        return line
    if characters < 60:
        return ""
    cause = next(filter(None, (sign.search(line) for sign in CAUSE_SIGNS)), None)
    if not cause:
        return clip_middle(line, characters)
    start = max(0, min(cause.start() - characters // 3, len(line) - characters))
    return clip(line[start:], characters)


def summary_excerpt(summary: str, topics: Sequence[str]) -> str:
    """What a summary says of the person, and its lines that are most like each of `topics`."""
    if len(summary) <= SHORT_SUMMARY_CHARACTERS:
        return summary
    lines = [line for line in CODE_BLOCK.sub("", summary).splitlines() if line.strip()]
    index = Index(lines)
    kept = {hit[0] for topic in topics for hit in index.nearest(topic, LINES_PER_TOPIC)}
    kept.update(_about_the_person(lines))
    parts = (clip_middle(one_line(lines[at]), SUMMARY_LINE_CHARACTERS) for at in sorted(kept))
    return "\n".join(parts) or clip_middle(summary, SHORT_SUMMARY_CHARACTERS)


def _about_the_person(lines: Iterable[str]) -> Iterator[int]:
    """Such lines, and all that is listed under such a heading."""
    heading_depth = None
    for at, line in enumerate(lines):
        depth = -1 if line.startswith("#") else len(line) - len(line.lstrip())
        if heading_depth is not None and depth > heading_depth:
            yield at
            continue
        heading_depth = None
        if ABOUT_THE_PERSON.search(line):
            yield at
            if depth < 0 or line.rstrip("* ").endswith((":", ">")):
                heading_depth = depth
