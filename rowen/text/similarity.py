"""Finding similar text. Similarity only shortlists: a rule and its opposite look alike."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

import Stemmer

# Chinese and Japanese have no spaces, so their runs are cut into pairs of characters.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"([{UNSPACED}]+)|([^\W_{UNSPACED}]+)")
SPACED = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
# The marks that change what a rule says: comparisons, and those of C++ and C#.
SIGN = re.compile(
    r"(?<![-=])[<>]=?(?= ?\d)|(?<= )[<>]=?(?= )|[!=]==?|[≤≥≠]|(?<=\w)(?:\+\+|#(?!\w))"
)
STOP_WORDS = frozenset(
    """a about after all also an and any are as at be because been before being but by can could
    did do does for from had has have here how i if in into is it its just let lets ll m me my of
    on or our please re s should so some t than that the their them then there these they this to
    too us ve was we were what when where which while who why will with would you your""".split()  # noqa: SIM905
)
STEMMER = Stemmer.Stemmer("english")
SATURATION, LENGTH_WEIGHT = 1.2, 0.75


def terms(text: str) -> list[str]:
    """The stemmed words that carry a text's meaning, in order."""
    if text.isascii():  # The same, several times faster.
        words = text.lower().encode().translate(SPACED).decode().split()
        return list(STEMMER.stemWords([word for word in words if word not in STOP_WORDS]))
    found: list[str] = []
    for unspaced, word in WORD.findall(text.casefold()):
        if unspaced:
            found += [unspaced[at : at + 2] for at in range(max(1, len(unspaced) - 1))]
        elif word not in STOP_WORDS:
            found.append(STEMMER.stemWord(word))
    return found


@lru_cache(maxsize=4096)
def term_set(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def signs(text: str) -> frozenset[str]:
    """What `terms` leaves out, and yet tells `> 80` from `< 80`."""
    return frozenset(SIGN.findall(text))


def overlap(one: str, other: str) -> float:
    """The share of two short texts' terms that both have."""
    ones, others = term_set(one), term_set(other)
    return len(ones & others) / max(1, len(ones | others))


class Index:
    """A BM25 index over a fixed list of texts."""

    def __init__(self, texts: Sequence[str]) -> None:
        counts = [Counter(terms(text)) for text in texts]
        mean_length = max(1.0, sum(count.total() for count in counts) / max(1, len(counts)))
        self._size = len(texts)
        self._postings: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for position, count in enumerate(counts):
            damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * count.total() / mean_length)
            for term, times in count.items():
                self._postings[term].append((position, times / (times + damping)))

    def nearest(self, query: str, limit: int) -> list[tuple[int, float]]:
        """Positions and scores of the texts that share most with `query`, best first."""
        scores: dict[int, float] = defaultdict(float)
        for term in dict.fromkeys(terms(query)):
            postings = self._postings.get(term, [])
            rarity = math.log(1 + (self._size - len(postings) + 0.5) / (len(postings) + 0.5))
            for position, weight in postings:
                scores[position] += rarity * weight
        return heapq.nsmallest(limit, scores.items(), key=lambda hit: (-hit[1], hit[0]))
