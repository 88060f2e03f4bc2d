"""Guards that need no model: a command that always fails, and has a known fix."""

import re
from collections.abc import Iterable, Sequence

from rowen.findings.replay import Moment
from rowen.guards.check import State, at_call
from rowen.guards.language import Guard, compiled, guard_of
from rowen.schemas.views import Hint

PLAIN_WORD = re.compile(r"[\w./:@+-]+")


def guard_for_fix(hints: Sequence[Hint]) -> Guard | None:
    """None if the command alone does not show the fault: a folder, a variable or a quote does."""
    for hint in hints:
        words = [hint.program, *hint.words]
        if hint.unless or not all(map(PLAIN_WORD.fullmatch, words)):
            continue
        program, *arguments = (re.escape(word).replace(r"\-", "-") for word in words)
        needed = "".join(f"(?=.* {word}(?:[ =]|$))" for word in arguments)
        name = "-".join(re.findall(r"\w+", " ".join(words).lower()))
        fields = {
            "id": f"no-{name}"[:60],
            "call": [f"run ^{program}(?= |$){needed}"],
            "then": "block",
            "say": hint.text,
        }
        if f"/{hint.program}" in hint.text:  # A block must not deny its own fix.
            fields["text"] = rf"(?<![\w/.-]){program}(?![\w/.-])"
        return guard_of(fields)
    return None


def has_worked(guard: Guard, moments: Iterable[Moment], failed: set[str]) -> bool:
    """Whether the guard would have denied a call that did not fail."""
    checks = [compiled(guard)]
    return any(
        one.step.event_id not in failed and at_call(checks, one.acts, State())
        for one in moments
        if one.acts
    )
