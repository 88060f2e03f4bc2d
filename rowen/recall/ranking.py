"""Scoring events by their terms, and by those of their neighbours and their session.

A person recalls an episode, whose words are spread over a question, a command and a reply.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from rowen.recall.index import KINDS, POSITION_MASK, SIZE_BITS, Postings
from rowen.register.searching import POSITION_BITS

MAX_TERMS = 32
KIND_WEIGHTS = {"prompt": 1.2, "reply": 1.0, "tool_error": 1.0, "tool_call": 0.8, "other": 0.8}
USUAL_BYTES = 400
LENGTH_WEIGHT = 0.1
PASSAGE_EVENTS = 16
PASSAGE_WEIGHT, SESSION_WEIGHT = 1.0, 1.0
SESSION_SATURATION, SESSION_LENGTH_WEIGHT = 1.5, 0.6


def rarity(holders: int, total: int) -> float:
    return math.log(1 + (max(0, total - holders) + 0.5) / (holders + 0.5))


def shape_weight(shape: int) -> float:
    """A long text holds more terms by chance."""
    size_bytes = 1 << (shape & ((1 << SIZE_BITS) - 1))
    length = 1 - LENGTH_WEIGHT + LENGTH_WEIGHT * math.sqrt(size_bytes / USUAL_BYTES)
    return KIND_WEIGHTS[KINDS[shape >> SIZE_BITS]] / length


class Ranking:
    """Each part of a score is a share of the query's weight, so a full match scores about 3."""

    def __init__(self, postings: Postings, sessions: Mapping[int, str]) -> None:
        self.sessions, self.shapes = sessions, postings.shapes
        self.sizes: Counter[str] = Counter()
        for transcript, shapes in self.shapes.items():
            self.sizes[sessions[transcript]] += len(shapes) - shapes.count(0)
        found = sorted(postings.keys.items(), key=lambda one: (not one[1], len(one[1])))[:MAX_TERMS]
        rarities = {term: rarity(len(keys) or 1, self.sizes.total()) for term, keys in found}
        self.weights = {term: one / sum(rarities.values()) for term, one in rarities.items()}
        self.shares: dict[int, float] = defaultdict(float)
        """How much of the query each event holds."""
        self._passages: dict[int, float] = defaultdict(float)
        self._sessions: dict[str, float] = defaultdict(float)
        self._shape_weights = [shape_weight(one) for one in range(len(KINDS) << SIZE_BITS)]
        for term, keys in found:
            self._count(keys, self.weights[term])

    def _count(self, keys: list[int], weight: float) -> None:
        for key in keys:
            self.shares[key] += weight
        # Passages overlap by half, so that no episode is cut in two.
        halves = {key // (PASSAGE_EVENTS // 2) for key in keys}
        for passage in halves.union([half + 1 for half in halves]):
            self._passages[passage] += weight
        holders = Counter([self.sessions[key >> POSITION_BITS] for key in keys])
        mean_size = max(1, self.sizes.total()) / max(1, len(self.sizes))
        # A word of every session tells none apart, however few events hold it.
        weight *= rarity(len(holders), len(self.sizes)) / rarity(1, len(self.sizes)) * 2
        for session, times in holders.items():
            length = 1 + SESSION_LENGTH_WEIGHT * (self.sizes[session] / mean_size - 1)
            self._sessions[session] += weight * times / (times + SESSION_SATURATION * length)

    def score(self, key: int) -> float:
        transcript, half = key >> POSITION_BITS, key // (PASSAGE_EVENTS // 2)
        # An event that arrived during this search has no shape yet.
        at = key & POSITION_MASK
        shape = self.shapes.get(transcript, b"")[at : at + 1] or b"\0"
        return (
            self.shares.get(key, 0) * self._shape_weights[shape[0]]
            + PASSAGE_WEIGHT * max(self._passages.get(half, 0), self._passages.get(half + 1, 0))
            + SESSION_WEIGHT * self._sessions.get(self.sessions[transcript], 0)
        )

    def shortlist(self, keys: Iterable[int], count: int) -> dict[int, float]:
        """The best few of many sessions, and those that hold most of the query by themselves."""
        fullest = heapq.nlargest(count * 100, keys, key=lambda key: (self.shares.get(key, 0), key))
        scores = {key: self.score(key) for key in fullest}
        seen: Counter[str] = Counter()
        varied = {}
        for key in sorted(scores, key=scores.__getitem__, reverse=True):
            session = self.sessions[key >> POSITION_BITS]
            seen[session] += 1
            varied[key] = scores[key] / seen[session]
        best = heapq.nlargest(count, varied, key=varied.__getitem__)
        return {key: scores[key] for key in (*best, *fullest[:count])}
