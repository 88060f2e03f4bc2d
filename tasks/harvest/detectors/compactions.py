"""Instructions that a compaction's summary no longer holds."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from rowen.schemas.events import Event
from rowen.schemas.findings import Candidate, Wording
from rowen.schemas.lineage import Lineage
from rowen.tasks.harvest.detectors.corrections import THRESHOLD, confidence, turn_signals
from rowen.tasks.harvest.detectors.turns import RULE_CUES, Turn, normalised, without_apostrophes
from rowen.tasks.harvest.detectors.wording import (
    TITLE_CHARACTERS,
    Lesson,
    content_terms,
    rule_lesson,
    stated_lesson,
)
from rowen.text import clip
from rowen.text.rules import without_preamble
from rowen.text.similarity import terms

# A summary holds an instruction when one of its lines has this share of the instruction's terms.
KEPT_SHARE = 0.55
# A term on no more lines than this is not in the summary by chance.
RARE_LINES = 2
SAME_POINT_SHARE = 0.55
# Later summaries lack a dropped instruction too, so the reports of it are limited.
MAX_LOSSES_OF_ONE_INSTRUCTION = 5
# In a short turn these cues mark a decision. In a long one they are usually in pasted text.
DECISION_CUES = frozenset({"opens_no", "opens_ban", "declines", "excess"})
MAX_DECISION_CHARACTERS = 200
# Words that a summary is free to swap for others.
INTERCHANGEABLE = frozenset(
    terms(
        """not dont never touch modify edit change add remove keep make go get folder directory
        important rule note constraint whole session task rest work one more any under
        circumstances"""
    )
)
PROHIBITION = re.compile(
    r" (?:not|never|dont|no|avoid\w*|without|forbid\w*|prohibit\w*|off - limits|untouched) "
)


@dataclass(frozen=True)
class Statement:
    """An instruction, or a line of a summary."""

    text: str

    @cached_property
    def terms(self) -> set[str]:
        return set(content_terms(without_apostrophes(self.text.lower()))) - INTERCHANGEABLE

    @cached_property
    def is_negative(self) -> bool:
        return bool(PROHIBITION.search(normalised(self.text)))


@dataclass(frozen=True)
class Instruction:
    turn: Turn
    lesson: Lesson
    statement: Statement


def compaction_losses(lineage: Lineage, turns: Sequence[Turn]) -> Iterator[Candidate]:
    """Each summary is checked against every earlier turn, since any summary may drop one."""
    summaries = [event for event in lineage.main if event.kind == "compaction" and event.text]
    if not summaries:
        return
    position = {event.event_id: at for at, event in enumerate(lineage.main)}
    instructions = list(filter(None, map(_lasting_instruction, turns)))
    losses: Counter[str] = Counter()
    for summary in summaries:
        at = position[summary.event_id]
        preserved = set(summary.details.preserved)
        lines = [Statement(line) for line in summary.text.splitlines() if line]
        later = [turn for turn in turns if position[turn.prompt.event_id] > at]
        for instruction in instructions:
            prompt = instruction.turn.prompt
            is_replaced = position[prompt.event_id] < at and prompt.entry_id not in preserved
            is_due = is_replaced and losses[prompt.event_id] < MAX_LOSSES_OF_ONE_INSTRUCTION
            if is_due and not is_kept(instruction.statement, lines):
                losses[prompt.event_id] += 1
                yield _loss_candidate(
                    lineage,
                    instruction,
                    summary,
                    _repeated_correction(later, instruction.statement),
                )


def _lasting_instruction(turn: Turn) -> Instruction | None:
    """A rule or a refusal. An ordinary request need not outlast the work that it asks for."""
    is_decision = len(turn.words) <= MAX_DECISION_CHARACTERS and turn.cues & DECISION_CUES
    rule = turn.rule
    if turn.prompt.form == "command" or not (rule or is_decision or turn.cues & RULE_CUES):
        return None
    lesson = rule_lesson(turn, rule) if rule else stated_lesson(turn)
    if not lesson or not (statement := Statement(without_preamble(lesson.sentence))).terms:
        return None
    return Instruction(turn, lesson, statement)


def is_kept(instruction: Statement, lines: Sequence[Statement]) -> bool:
    """Whether a line repeats most of an instruction, or forbids something of the same rare name."""
    if any(_share(instruction.terms, line.terms) >= KEPT_SHARE for line in lines):
        return True
    for term in instruction.terms if instruction.is_negative else ():
        mentions = [line for line in lines if term in line.terms]
        if len(mentions) <= RARE_LINES and any(
            line.is_negative and _share(instruction.terms, line.terms) >= 1 / 3 for line in mentions
        ):
            return True
    return False


def _share(wanted: Set[str], found: Set[str]) -> float:
    return len(wanted & found) / len(wanted)


def _repeated_correction(later: Sequence[Turn], instruction: Statement) -> Turn | None:
    """The first turn in which the person has to correct the agent on the same point."""
    for turn in later:
        is_same_point = _share(instruction.terms, turn.terms) >= SAME_POINT_SHARE
        if is_same_point and confidence(turn, turn_signals(turn)) >= THRESHOLD:
            return turn
    return None


def _loss_candidate(
    lineage: Lineage, instruction: Instruction, summary: Event, correction: Turn | None
) -> Candidate:
    lesson = instruction.lesson
    said = without_preamble(lesson.sentence)
    if correction:
        title = "Lost at compaction, and had to be said again"
        why = (
            "The user said this before a compaction, its summary left it out, and the user then "
            "had to correct the agent on the same point."
        )
    else:
        title = "No longer in the summary"
        why = "The user said this before a compaction, and it is no longer in the summary."
    return lineage.candidate(
        instruction.turn.prompt,
        "compact-delta",
        f"lost:{lesson.cause}",
        lesson.quote,
        Wording(
            f"{title}: “{clip(said, TITLE_CHARACTERS)}”",
            why,
            lesson.how_to_apply,
            lesson.scope,
            lesson.is_clean,
        ),
        standing=instruction.turn.is_standing or correction is not None,
        confidence=0.6 if correction else 0.15,
        compact_event_id=summary.compact_event_id,
        related_event_ids=[summary.event_id, *([correction.prompt.event_id] if correction else [])],
    )
