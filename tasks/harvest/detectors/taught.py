"""The candidates that a person's turns give."""

from collections.abc import Iterator, Sequence

from rowen.schemas.events import Event
from rowen.schemas.findings import QUOTE_LEAD, Candidate, Wording
from rowen.schemas.lineage import Lineage
from rowen.tasks.harvest.detectors.commands import operation_name, split_steps
from rowen.tasks.harvest.detectors.corrections import THRESHOLD, confidence, turn_signals
from rowen.tasks.harvest.detectors.quoting import digest, line_at
from rowen.tasks.harvest.detectors.turns import Turn
from rowen.tasks.harvest.detectors.wording import (
    TITLE_CHARACTERS,
    Lesson,
    Sentence,
    from_theme,
    stated_lesson,
    themes,
    without_preamble,
)
from rowen.text import clip, one_line

ACTION_CHARACTERS = 100


def corrections(lineage: Lineage, turns: Sequence[Turn]) -> Iterator[Candidate]:
    for turn in turns:
        if (certainty := confidence(turn, turn_signals(turn))) >= THRESHOLD:
            yield _correction_candidate(lineage, turn, certainty)


def _correction_candidate(lineage: Lineage, turn: Turn, certainty: float) -> Candidate:
    stop = turn.prompt if turn.prompt.form == "feedback" else turn.stop
    rejected = lineage.call_of(stop) if stop else None
    latest = next((event for event in reversed(turn.before) if event.kind == "tool_call"), None)
    lesson = stated_lesson(turn) or _implied_lesson(turn, rejected)
    why = (
        f"The user {_describe_moment(turn, rejected, latest)}{QUOTE_LEAD}{one_line(lesson.quote)}”"
    )
    action = rejected or latest
    return lineage.candidate(
        turn.prompt,
        "correction",
        lesson.cause,
        lesson.quote,
        Wording(lesson.title, why, lesson.how_to_apply, lesson.scope),
        standing=turn.is_standing,
        confidence=round(certainty * _lesson_weight(lesson), 3),
        related_event_ids=[action.event_id] if action else [],
    )


def _implied_lesson(turn: Turn, rejected: Event | None) -> Lesson:
    """For a bare "no": the rejected call's theme, else a cause that no other turn shares."""
    quote = line_at(turn.prompt.text)
    steps = split_steps(rejected.text) if rejected and rejected.action == "shell" else []
    operations = set(map(operation_name, steps))
    for theme in themes():
        if operations.intersection(theme.rejects):
            return from_theme(theme, Sentence(quote, set()))
    if turn.pastes:
        title = "The user pastes a failure back"
    else:
        title = f"The user objects: “{clip(without_preamble(quote), TITLE_CHARACTERS)}”"
    advice = "Check that the work does what was asked before you hand it over."
    cause = f"unexplained:{digest(turn.prompt.event_id)}"
    return Lesson(quote, cause, title, advice, "task", False, quote)


def _lesson_weight(lesson: Lesson) -> float:
    """Ranks a short rule above a complaint, among candidates that have no finding yet."""
    if lesson.scope == "task":
        return 0.3
    if not lesson.is_order:
        return 0.6
    return 1.0 if len(lesson.sentence) <= TITLE_CHARACTERS else 0.8


def _describe_moment(turn: Turn, rejected: Event | None, latest: Event | None) -> str:
    if rejected:
        return f"rejected {_describe_action(rejected)}"
    if turn.is_opening:
        return "opened a session"
    did = "interrupted the agent" if turn.stop else "spoke up"
    return f"{did} after {_describe_action(latest)}" if latest else did


def _describe_action(call: Event) -> str:
    if call.action == "plan":
        return "a plan"
    return f"{call.tool or 'a call'} `{clip(one_line(call.text), ACTION_CHARACTERS)}`"
