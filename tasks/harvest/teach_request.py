"""A request of the teaching pass: some of one project's turns, and its lessons so far."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from rowen.models.request import BYTES_PER_TOKEN, Request, as_data
from rowen.schemas.findings import Finding
from rowen.schemas.replies import Teachings
from rowen.schemas.runs import Value
from rowen.schemas.turns import PendingTurn, TypedTurn
from rowen.text import clip, clip_middle, one_line
from rowen.text.similarity import Index, terms

PROMPT = "harvest-teach"
MAX_TURNS = 150
# The lessons and the earlier turns each get at most this share of a request.
SIDE_SHARE = 0.15
TURN_CHARACTERS, EARLIER_CHARACTERS, BEFORE_CHARACTERS, RULE_CHARACTERS = 800, 300, 130, 240
MIN_EARLIER_TURNS, NEW_TURNS_FOR_ONE_EARLIER = 8, 3
MIN_TERMS_TO_COMPARE = 2
CODE_BLOCK = re.compile(r"```.{120,}?```", re.DOTALL)
FORMS = {"feedback": " (rejecting the call)", "answer": " (answering a question)"}

Item = TypeVar("Item")


class KnownLesson(Value, frozen=True):
    finding: Finding
    sessions: int

    def line(self, name: str) -> str:
        finding = self.finding
        if finding.status != "open":
            state = "dismissed" if finding.status == "misfiled" else "closed"
        elif finding.tier == "agent-reviewed":
            state = "told" if finding.wording.instructive else "maybe"
        else:
            state = "unchecked" if finding.tier == "automatic" else "the person's own"
        rule = clip(
            one_line(finding.wording.how_to_apply or finding.wording.title), RULE_CHARACTERS
        )
        return f"{name} ({state}; sessions: {self.sessions}) {rule}"


class TurnBatch(Value, frozen=True, dict=True):
    project: str
    lessons: dict[str, KnownLesson]
    """By the names that the model sees."""
    earlier: Sequence[TypedTurn]
    turns: Sequence[TypedTurn]

    @cached_property
    def numbered(self) -> dict[int, TypedTurn]:
        return dict(enumerate([*self.earlier, *self.turns], 1))

    def request(self) -> Request[Teachings]:
        earlier = (f"{number} {_earlier_text(turn)}" for number, turn in enumerate(self.earlier, 1))
        sections = {
            "lessons": [lesson.line(name) for name, lesson in self.lessons.items()],
            "earlier": list(earlier),
            "turns": _turn_lines(self.turns, len(self.earlier) + 1),
        }
        text = "\n".join(as_data(name, "\n".join(lines)) for name, lines in sections.items())
        return Request(PROMPT, text, Teachings)


def _turn_lines(turns: Sequence[TypedTurn], first_number: int) -> list[str]:
    """Each text is on one line, so that none can pose as another's turn."""
    lines: list[str] = []
    previous = None
    for number, turn in enumerate(turns, first_number):
        if not previous or previous.lineage_id != turn.lineage_id:
            lines.append(f"== a session, {turn.occurred_at:%Y-%m-%d}")
        if turn.before and not (previous and previous.before == turn.before):
            lines.append(f"agent: {clip_middle(one_line(turn.before), BEFORE_CHARACTERS)}")
        lines.append(f"{number}{FORMS.get(turn.form or '', '')}: {_words(turn, TURN_CHARACTERS)}")
        previous = turn
    return lines


def _words(turn: TypedTurn, characters: int) -> str:
    return clip_middle(one_line(CODE_BLOCK.sub(" … ", turn.text)), characters)


def _earlier_text(turn: TypedTurn) -> str:
    return f"({turn.occurred_at:%Y-%m-%d}): {_words(turn, EARLIER_CHARACTERS)}"


def turn_bytes(turn: PendingTurn) -> int:
    """About what a turn adds to a request. A character may take several bytes."""
    return min(turn.size_bytes, TURN_CHARACTERS * 3 // 2) + BEFORE_CHARACTERS + 20


def first_batch(
    pending: Sequence[PendingTurn], max_tokens: int, max_turns: int = MAX_TURNS
) -> Sequence[PendingTurn]:
    """The oldest turns that fit a request, in shares of about equal size."""
    room = max_tokens * BYTES_PER_TOKEN * (1 - 2 * SIDE_SHARE)
    count = math.ceil(len(pending) / math.ceil(len(pending) / max_turns))
    return _within(((turn, turn_bytes(turn)) for turn in pending[:count]), room) or pending[:1]


def make_batch(
    project: str,
    turns: Sequence[TypedTurn],
    lessons: Sequence[KnownLesson],
    unassigned: Sequence[TypedTurn],
    max_tokens: int,
) -> TurnBatch:
    room = max_tokens * BYTES_PER_TOKEN * SIDE_SHARE
    texts = [_words(turn, EARLIER_CHARACTERS) for turn in turns]
    own = {turn.event_id for turn in turns}
    others = [turn for turn in unassigned if turn.event_id not in own]
    alike = _most_alike([_words(turn, EARLIER_CHARACTERS) for turn in others], texts)
    del alike[max(MIN_EARLIER_TURNS, len(turns) // NEW_TURNS_FOR_ONE_EARLIER) :]
    earlier = _within(((others[at], len(_earlier_text(others[at]).encode())) for at in alike), room)

    # Where not all fit, those that were taught most go first, then those most like the turns.
    near = _most_alike([one.finding.wording.how_to_apply for one in lessons], texts)
    place = {at: rank for rank, at in enumerate(near)}
    order = sorted(
        range(len(lessons)), key=lambda at: (-min(lessons[at].sessions, 3), place.get(at, math.inf))
    )
    shown = _within(((at, len(lessons[at].line("L00").encode())) for at in order), room)
    named = {f"L{number}": lessons[at] for number, at in enumerate(sorted(shown), 1)}
    # Sessions that ran side by side are easier to follow one at a time.
    sessions = list(dict.fromkeys(turn.lineage_id for turn in turns))
    by_session = sorted(turns, key=lambda turn: sessions.index(turn.lineage_id))
    return TurnBatch(project, named, sorted(earlier, key=lambda turn: turn.occurred_at), by_session)


def _most_alike(texts: Sequence[str], queries: Iterable[str]) -> list[int]:
    """The positions of the texts that are some query's nearest, the nearest of all first."""
    index, best = Index(texts), dict[int, float]()
    for query in queries:
        if (length := len(set(terms(query)))) >= MIN_TERMS_TO_COMPARE:
            for at, score in index.nearest(query, 2):
                best[at] = max(best.get(at, 0), score / math.sqrt(length))
    return sorted(best, key=lambda at: (-best[at], at))


def _within(sized: Iterable[tuple[Item, int]], room: float) -> list[Item]:
    kept = []
    for item, size in sized:
        if (room := room - size) < 0:
            break
        kept.append(item)
    return kept
