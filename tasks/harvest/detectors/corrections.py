"""Corrections by the user, with the action that they rejected."""

from collections.abc import Iterator, Sequence

from rowen.schemas.events import Event
from rowen.schemas.findings import Candidate, Wording
from rowen.schemas.lineage import Lineage
from rowen.tasks.harvest.detectors.commands import operation_of, steps_of
from rowen.tasks.harvest.detectors.lessons import lesson_of
from rowen.tasks.harvest.detectors.pushback import THRESHOLD, confidence, signals_of
from rowen.tasks.harvest.detectors.quoting import line_at
from rowen.tasks.harvest.detectors.themes import themes
from rowen.tasks.harvest.detectors.turns import Turn
from rowen.text import clip, one_line

ACTION_CHARACTERS = 100
# Among candidates that wait, a lesson is worth more than a complaint that is just as certain.
COMPLAINT_WEIGHT, TASK_WEIGHT = 0.7, 0.4


def corrections(lineage: Lineage, turns: Sequence[Turn]) -> Iterator[Candidate]:
    for turn in turns:
        if (certainty := confidence(turn, signals_of(turn))) >= THRESHOLD:
            yield correction(lineage, turn, certainty)


def correction(lineage: Lineage, turn: Turn, certainty: float) -> Candidate:
    lesson = lesson_of(turn)
    rejected = lineage.call_of(turn.prompt) if turn.prompt.form == "feedback" else None
    rejected = rejected or (turn.stop and lineage.call_of(turn.stop))
    latest = next((event for event in reversed(turn.before) if event.kind == "tool_call"), None)
    if rejected:
        occasion = f"rejected {described(rejected)}"
    elif turn.stop:
        occasion = "interrupted the agent" + (f" after {described(latest)}" if latest else "")
    elif turn.is_opening:
        occasion = "opened a session"
    else:
        occasion = "objected" + (f" after {described(latest)}" if latest else " to a reply")
    why = f"The user {occasion} and said: “{one_line(lesson.quote)}”"
    weight = TASK_WEIGHT if lesson.scope == "task" else 1 if lesson.is_order else COMPLAINT_WEIGHT
    action = rejected or latest
    return lineage.candidate(
        turn.prompt,
        "correction",
        lesson.cause,
        lesson.quote,
        Wording(lesson.title, why, lesson.how_to_apply, lesson.scope),
        standing=lesson.is_standing,
        confidence=round(certainty * weight, 3),
        related_event_ids=[action.event_id] if action else [],
    )


def described(call: Event) -> str:
    if call.action == "plan":
        return "a plan"
    return f"{call.tool or 'a call'} `{clip(one_line(call.text), ACTION_CHARACTERS)}`"
