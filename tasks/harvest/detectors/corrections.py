"""Corrections by the user, with the action that they rejected."""

from collections.abc import Iterator, Sequence

from rowen.schemas.events import Event
from rowen.schemas.findings import QUOTE_LEAD, Candidate, Wording
from rowen.schemas.lineage import Lineage
from rowen.tasks.harvest.detectors.commands import operation_of, steps_of
from rowen.tasks.harvest.detectors.lessons import (
    TITLE_CHARACTERS,
    Lesson,
    Sentence,
    as_said,
    from_theme,
    stated_lesson,
)
from rowen.tasks.harvest.detectors.pushback import THRESHOLD, confidence, signals_of
from rowen.tasks.harvest.detectors.quoting import digest, line_at
from rowen.tasks.harvest.detectors.themes import themes
from rowen.tasks.harvest.detectors.turns import Turn
from rowen.text import clip, one_line

ACTION_CHARACTERS = 100


def corrections(lineage: Lineage, turns: Sequence[Turn]) -> Iterator[Candidate]:
    for turn in turns:
        if (certainty := confidence(turn, signals_of(turn))) >= THRESHOLD:
            yield correction(lineage, turn, certainty)


def correction(lineage: Lineage, turn: Turn, certainty: float) -> Candidate:
    stop = turn.prompt if turn.prompt.form == "feedback" else turn.stop
    rejected = lineage.call_of(stop) if stop else None
    latest = next((event for event in reversed(turn.before) if event.kind == "tool_call"), None)
    lesson = stated_lesson(turn) or wordless(turn, rejected)
    why = f"The user {occasion(turn, rejected, latest)}{QUOTE_LEAD}{one_line(lesson.quote)}”"
    action = rejected or latest
    return lineage.candidate(
        turn.prompt,
        "correction",
        lesson.cause,
        lesson.quote,
        Wording(lesson.title, why, lesson.how_to_apply, lesson.scope),
        standing=turn.is_standing,
        confidence=round(certainty * worth(lesson), 3),
        related_event_ids=[action.event_id] if action else [],
    )


def wordless(turn: Turn, rejected: Event | None) -> Lesson:
    """A bare "no" teaches what the call that it turned down does, or nothing to share."""
    quote = line_at(turn.prompt.text)
    steps = steps_of(rejected.text) if rejected and rejected.action == "shell" else []
    operations = set(map(operation_of, steps))
    for theme in themes():
        if operations.intersection(theme.rejects):
            return from_theme(theme, Sentence(quote, set()))
    if turn.pastes:
        title = "The user pastes a failure back"
    else:
        title = f"The user objects: “{clip(as_said(quote), TITLE_CHARACTERS)}”"
    advice = "Check that the work does what was asked before you hand it over."
    cause = f"unexplained:{digest(turn.prompt.event_id)}"
    return Lesson(quote, cause, title, advice, "task", False, quote)


def worth(lesson: Lesson) -> float:
    """Among the candidates that wait, a short rule is worth more than a complaint."""
    if lesson.scope == "task":
        return 0.3
    if not lesson.is_order:
        return 0.6
    return 1.0 if len(lesson.sentence) <= TITLE_CHARACTERS else 0.8


def occasion(turn: Turn, rejected: Event | None, latest: Event | None) -> str:
    if rejected:
        return f"rejected {described(rejected)}"
    if turn.is_opening:
        return "opened a session"
    did = "interrupted the agent" if turn.stop else "spoke up"
    return f"{did} after {described(latest)}" if latest else did


def described(call: Event) -> str:
    if call.action == "plan":
        return "a plan"
    return f"{call.tool or 'a call'} `{clip(one_line(call.text), ACTION_CHARACTERS)}`"
