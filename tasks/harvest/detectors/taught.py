"""The candidates that a person's turns give: stated rules, and corrections."""

from collections.abc import Iterator, Sequence

from rowen.schemas.events import Event
from rowen.schemas.findings import QUOTE_LEAD, Candidate, Class, Wording
from rowen.schemas.lineage import Lineage
from rowen.tasks.harvest.detectors.corrections import THRESHOLD, confidence, turn_signals
from rowen.tasks.harvest.detectors.quoting import digest, line_at
from rowen.tasks.harvest.detectors.turns import Turn
from rowen.tasks.harvest.detectors.wording import (
    TITLE_CHARACTERS,
    Lesson,
    as_title,
    rule_lesson,
    stated_lesson,
)
from rowen.text import clip, one_line

ACTION_CHARACTERS = 100
FAULT_CUES = {"opens_no", "opens_ban", "opens_wrong", "opens_halt"}
FAULT_CUES |= {"repeated", "blames", "undo", "faulty", "anger"}
# Few corrections are lessons, so among suggestions they rank below most repeated asks.
ORDER_WEIGHT, COMPLAINT_WEIGHT, TASK_WEIGHT = 0.6, 0.25, 0.1


def taught(lineage: Lineage, turns: Sequence[Turn]) -> Iterator[Candidate]:
    """At most one for a turn."""
    for turn in turns:
        if rule := turn.rule:
            is_fault = rule.is_repeat or (_faults_the_agent(turn) and not turn.is_opening)
            class_: Class = "correction" if is_fault else "instruction"
            yield _candidate(lineage, turn, class_, rule_lesson(turn, rule), True, 1.0)
        elif (certainty := confidence(turn, turn_signals(turn))) >= THRESHOLD:
            lesson = stated_lesson(turn) or _unexplained(turn)
            # With no clean line, "this is the third time" is worth a person's look, and no more.
            is_standing = "repeated" in turn.cues and not lesson.is_clean and lesson.scope != "task"
            weight = certainty * _weight(lesson)
            yield _candidate(lineage, turn, "correction", lesson, is_standing, weight)


def _faults_the_agent(turn: Turn) -> bool:
    return bool(turn.stop or turn.prompt.form == "feedback" or turn.cues & FAULT_CUES)


def _candidate(
    lineage: Lineage, turn: Turn, class_: Class, lesson: Lesson, is_standing: bool, weight: float
) -> Candidate:
    stop = turn.prompt if turn.prompt.form == "feedback" else turn.stop
    rejected = lineage.call_of(stop) if stop else None
    latest = next((event for event in reversed(turn.before) if event.kind == "tool_call"), None)
    why = (
        f"The user {_describe_moment(turn, rejected, latest)}{QUOTE_LEAD}{one_line(lesson.quote)}”"
    )
    if lesson.is_clean:
        title = clip(lesson.how_to_apply, TITLE_CHARACTERS)
    elif lesson.sentence:
        title = f"The user objects: “{as_title(lesson.sentence)}”"
    else:
        title = "The user pastes a failure back"
    action = rejected or latest
    return lineage.candidate(
        turn.prompt,
        class_,
        lesson.cause,
        lesson.quote,
        Wording(title, why, lesson.how_to_apply, lesson.scope, lesson.is_clean),
        standing=is_standing,
        confidence=round(weight, 3),
        related_event_ids=[action.event_id] if action else [],
    )


def _unexplained(turn: Turn) -> Lesson:
    """For a bare "no" or a pasted log: a cause that no other turn shares."""
    quote = line_at(turn.prompt.text)
    advice = "Check that the work does what was asked before you hand it over."
    cause = f"unexplained:{digest(turn.prompt.event_id)}"
    return Lesson(quote, cause, advice, "task", False, "" if turn.pastes else quote)


def _weight(lesson: Lesson) -> float:
    if lesson.scope == "task":
        return TASK_WEIGHT
    return ORDER_WEIGHT if lesson.is_clean else COMPLAINT_WEIGHT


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
