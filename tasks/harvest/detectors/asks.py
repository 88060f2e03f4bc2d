"""Guessing at lessons in one project's turns: asks that recur, and likely lessons seen once.

Each clause is the centre of a group of like clauses. A logistic model over generic signals says
how likely each group is to be one lesson, and the best groups that share no turn are kept.
"""

import heapq
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain

from rowen.data import DATA
from rowen.schemas.turns import PastTurn
from rowen.text.polarity import are_opposed
from rowen.text.rules import (
    LINE_CHARACTERS,
    go_on_terms,
    is_dangling,
    order_line,
    phrases,
    without_preamble,
)
from rowen.text.sentences import own_sentences
from rowen.text.similarity import terms
from rowen.text.vectors import Vector, Vectors

WEIGHTS = DATA / "detectors" / "ask_weights.json"
KEPT = 15
LEAST_LIKELIHOOD = 0.12
# Cosines: to be one ask, and to be too close to a better suggestion to be worth another.
ALIKE, RELATED = 0.5, 0.3
GRAM_CHARACTERS = 4
# These bound the work for each turn.
EDGE_SENTENCES, MAX_NEIGHBOURS = 4, 30
SHORT_CHARACTERS, LONG_CHARACTERS = 120, 700
# An ask with no word of the craft or of manner, as in most languages, must recur this often.
PLAIN_SESSIONS = 3
CLAUSE_END = re.compile(r"; |,? (?:and then|and also) |, (?:then|also|and|but) ")
BANS = re.compile(r"(?:we |i |you )?(?:never|don['’]?t|do not|avoid|stop|no) ", re.IGNORECASE)
FOR_GOOD = re.compile(r"\b(?:always|never|whenever|prefer|(?:every|each) time)\b", re.IGNORECASE)
SHAPES = {
    name: re.compile(pattern, re.IGNORECASE)
    for name, pattern in {
        "question": r"[?？]$",
        "checks_up": r"^(?:did|have) you |^(?:do|should) we ",
        "inquiry": r"^(?:what|how|why|where|which|is|are|does)\b",
        "means": r"\b(?:use|using|via)\b|使用",
        "obliges": r"\b(?:should|must|need to|ensure|make sure|forget)\b",
        "upkeep": r"\b(?:update|sync|also|too)\b",
        "builds": r"^(?:c\w+ (?:you|we) |let['’]?s )?(?:add|implement|fix|create|make|remove)\b",
        "first_person": r"\bi\b",
        "number": r"\b\d+\b|\b[0-9a-f]{7,}\b",
        "path": r"\w/\w|@\w",
        "link": r"://",
        "trouble": r"\b(?:errors?|fail\w*|still|broken|issues?|bugs?)\b",
    }.items()
}


@dataclass(frozen=True, eq=False)
class Clause:
    turn: PastTurn
    text: str
    """An exact part of the turn."""

    @cached_property
    def words(self) -> str:
        return without_preamble(self.text)

    @cached_property
    def terms(self) -> list[str]:
        return terms(self.words)

    @cached_property
    def bans(self) -> bool:
        return bool(BANS.match(self.words))

    @cached_property
    def line(self) -> str | None:
        return order_line(self.words)

    @cached_property
    def signals(self) -> set[str]:
        words, length = self.words, len(self.turn.text)
        own = set(self.terms) - go_on_terms()
        holds = {
            "order": self.line,
            "bans": BANS.match(self.line or words),
            "dangles": is_dangling(words),
            "few_terms": len(own) < 2,
            "many_terms": len(own) > 8,
            "short_turn": length <= SHORT_CHARACTERS,
            "long_turn": length > LONG_CHARACTERS,
            "opening": self.turn.is_opening,
            "correction": self.turn.is_correction,
            **{
                name: phrases(name).search(words)
                for name in ("work", "manner", "feature", "passing")
            },
            **{name: shape.search(words) for name, shape in SHAPES.items()},
        }
        return {name for name, is_so in holds.items() if is_so}

    def agrees_with(self, text: str) -> bool:
        return self.bans == bool(BANS.match(text)) and not are_opposed(text, self.words)


@dataclass(frozen=True)
class Ask:
    clauses: Sequence[Clause]
    """One for each turn, the centre first."""

    @cached_property
    def sessions(self) -> int:
        return len({clause.turn.lineage_id for clause in self.clauses})

    @cached_property
    def signals(self) -> dict[str, float]:
        """How often it was asked, and the share of its clauses that have each signal."""
        counts = Counter(chain.from_iterable(clause.signals for clause in self.clauses))
        shares = {signal: count / len(self.clauses) for signal, count in counts.items()}
        spread = math.log(self.sessions)
        return shares | {
            "always": 1,
            "sessions": spread,
            "sessions_of_work": spread * shares.get("work", 0),
            "repeats": math.log(len(self.clauses) / self.sessions),
        }

    @property
    def is_plausible(self) -> bool:
        """Whether it is more than a task, given once or twice."""
        signals = self.signals
        if self.sessions >= PLAIN_SESSIONS and signals.get("opening", 0) < 1:
            return True
        if self.sessions > 1:
            return bool(signals.keys() & {"work", "manner", "correction"})
        centre = self.clauses[0].signals
        if "opening" in centre and not _may_last(self.clauses[0]):
            return False
        is_pointed = centre & {"manner", "means", "obliges", "bans"} and centre & {"work", "order"}
        return bool(is_pointed) and not centre & {"dangles", "passing"}

    def likelihood(self, weights: Mapping[str, float]) -> float:
        score = math.fsum(weights.get(name, 0) * value for name, value in self.signals.items())
        return 1 / (1 + math.exp(-score))


def _may_last(clause: Clause) -> bool:
    """In a task, "each" or "before" describes what is wanted, and not how to work."""
    signs = clause.signals & {"work", "bans", "means", "obliges"}
    return bool(signs or FOR_GOOD.search(clause.text))


@cache
def fitted_weights() -> dict[str, float]:
    weights: dict[str, float] = json.loads(WEIGHTS.read_text(encoding="utf-8"))
    return weights


def clauses_in(turn: PastTurn) -> Iterator[Clause]:
    """Those that could be an ask: not "commit", small talk, an outburst or a heading."""
    sentences = own_sentences(turn.text)
    # A session's first turn, if it is one plain sentence, is its task, however often that is set.
    if turn.is_opening and len(sentences) == 1 and not phrases("manner").search(sentences[0]):
        return
    del sentences[EDGE_SENTENCES:-EDGE_SENTENCES]
    for sentence in sentences:
        for text in CLAUSE_END.split(sentence):
            clause = Clause(turn, text.rstrip("\\ "))
            if len(text) > LINE_CHARACTERS or text.startswith("/") or text.endswith(":"):
                continue
            stems = [stem for stem in clause.terms if not stem.isdigit()]
            is_pointed = not go_on_terms().issuperset(stems) or phrases("manner").search(text)
            if len(stems) > 1 and is_pointed and not phrases("outburst").search(text):
                yield clause


def _grams(stems: Iterable[str]) -> list[str]:
    """Parts of words, so that a slip of the keys or an ending changes little."""
    padded = (f" {stem} " for stem in stems)
    return sorted(
        {
            word[at : at + GRAM_CHARACTERS]
            for word in padded
            for at in range(max(1, len(word) - GRAM_CHARACTERS + 1))
        }
    )


class Clauses:
    """A project's clauses, oldest first, indexed by their character n-grams."""

    def __init__(self, clauses: Iterable[Clause]) -> None:
        self.all = list(clauses)
        grams = [_grams(clause.terms) for clause in self.all]
        self._counts = Counter(gram for own in grams for gram in own)
        self._vectors = [self._vector(own) for own in grams]
        self._index = Vectors(self._vectors)

    def _vector(self, grams: Sequence[str]) -> Vector:
        # The constant keeps a short history from making every shared word look common.
        weights = {one: math.log((len(self.all) + 200) / (self._counts[one] + 2)) for one in grams}
        length = math.hypot(*weights.values())
        return {gram: weight / length for gram, weight in weights.items()}

    def near(self, texts: Iterable[str], least: float) -> list[tuple[Clause, float]]:
        """The clauses that are like each text in turn, with their cosines, best first."""
        found = self._index.near([self._vector(_grams(terms(text))) for text in texts], least)
        return [(self.all[at], cosine) for at, cosine in chain.from_iterable(found)]

    def saying(self, text: str) -> list[tuple[Clause, float]]:
        """Those that ask for what a text does, and not for its opposite."""
        return [(one, cosine) for one, cosine in self.near([text], ALIKE) if one.agrees_with(text)]

    def asks(self, taken: Iterable[str] = ()) -> list[Ask]:
        """One around each clause, leaving out the turns whose event ids are taken."""
        gone, found = set(taken), []
        for centre, near in zip(self.all, self._index.near(self._vectors, ALIKE), strict=True):
            if centre.turn.event_id in gone:
                continue
            members = {centre.turn.event_id: centre}
            for clause in (self.all[at] for at, _ in near):
                is_free = clause.turn.event_id not in gone and clause.turn.event_id not in members
                if is_free and len(members) < MAX_NEIGHBOURS and clause.agrees_with(centre.words):
                    members[clause.turn.event_id] = clause
            found.append(Ask(list(members.values())))
        # A first session's corrections wait as candidates already, and nothing sets them apart.
        if len({clause.turn.lineage_id for clause in self.all}) == 1:
            found = [ask for ask in found if "correction" not in ask.signals]
        return [ask for ask in found if ask.is_plausible]

    def best(self, asks: Sequence[Ask], weights: Mapping[str, float]) -> list[Ask]:
        """The likeliest asks that share no turn and no subject, best first."""
        queue = [(-ask.likelihood(weights), at, ask) for at, ask in enumerate(asks)]
        heapq.heapify(queue)
        kept: list[Ask] = []
        used: set[str] = set()
        covered: set[Clause] = set()
        while queue and len(kept) < KEPT and -queue[0][0] >= LEAST_LIKELIHOOD:
            _, at, ask = heapq.heappop(queue)
            centre = ask.clauses[0]
            if centre in covered or centre.turn.event_id in used:
                continue
            rest = Ask([one for one in ask.clauses if one.turn.event_id not in used])
            if len(rest.clauses) == len(ask.clauses):
                kept.append(ask)
                used.update(one.turn.event_id for one in ask.clauses)
                alike = self.near((one.words for one in ask.clauses), ALIKE)
                covered.update(other for other, _ in alike + self.near([centre.words], RELATED))
            elif rest.is_plausible:
                heapq.heappush(queue, (-rest.likelihood(weights), at, rest))
        return kept
