"""The terms by which a text is found, and the excerpt that shows them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from rowen.text import one_line
from rowen.text.similarity import SPACED, UNSPACED, WORD, terms

# Longer words are encoded data, which nobody recalls.
MAX_TERM_CHARACTERS = 40
MAX_KNOWN_WORDS = 200_000
HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
EXCERPT_CHARACTERS, LEAD_CHARACTERS = 240, 40

Span = tuple[int, int]


def search_terms(text: str) -> list[str]:
    """Each once. `retryCount` gives its two words as well as itself."""
    text = unicodedata.normalize("NFKC", text)
    found = terms(text)
    if (parted := HUMP.sub(" ", text)) != text:
        found += terms(parted)
    return [term for term in dict.fromkeys(found) if len(term) <= MAX_TERM_CHARACTERS]


class Vocabulary(dict[bytes, str]):
    """Gives the same terms as `search_terms` many times faster, by stemming each word once."""

    def __missing__(self, word: bytes) -> str:
        if len(self) > MAX_KNOWN_WORDS:
            self.clear()
        found = self[word] = " ".join(search_terms(word.decode()))
        return found

    def terms_of(self, text: bytes) -> str:
        """With spaces between them."""
        return " ".join(map(self.__getitem__, set(text.translate(SPACED).split())))


def phrase_pattern(phrase: str) -> str:
    """A pattern that both Python and DuckDB read. Any white space is as good as any other."""
    return r"\s+".join(map(re.escape, phrase.split()))


def excerpt(
    text: str, weights: Mapping[str, float], phrases: Sequence[str]
) -> tuple[str, list[Span]]:
    """The stretch of a text that holds most of the query, and the spans in it that match."""
    text = one_line(text)
    matches = _matches(text, weights, phrases)
    start = 0
    if matches and len(text) > EXCERPT_CHARACTERS:
        first = matches[max(range(len(matches)), key=lambda at: _weight_from(matches, at))][0]
        start = max(0, min(first - LEAD_CHARACTERS, len(text) - EXCERPT_CHARACTERS))
        start = start and (text.find(" ", start, first) + 1 or start)
    end = start + EXCERPT_CHARACTERS
    lead = "…" if start else ""
    marks: list[Span] = []
    for first, last, _, _ in matches:
        if start <= first < end:
            first, last = (min(at, end) - start + len(lead) for at in (first, last))
            if marks and first <= marks[-1][1]:
                marks[-1] = (marks[-1][0], max(last, marks[-1][1]))
            else:
                marks.append((first, last))
    return lead + text[start:end] + ("…" if end < len(text) else ""), marks


def _matches(
    text: str, weights: Mapping[str, float], phrases: Sequence[str]
) -> list[tuple[int, int, str, float]]:
    """Each match's start, end, term and weight, in order."""
    found = [
        (*match.span(), phrase, 1 + sum(weights.values()))
        for phrase in phrases
        for match in re.finditer(phrase_pattern(phrase), text, re.IGNORECASE)
    ]
    shared: dict[str, list[str]] = {}
    for match in WORD.finditer(text):
        word = match[0]
        if word not in shared:
            shared[word] = [term for term in search_terms(word) if term in weights]
        for term in shared[word]:
            at = word.find(term) if re.match(f"[{UNSPACED}]", term) else -1
            span = match.span() if at < 0 else (match.start() + at, match.start() + at + len(term))
            found.append((*span, term, weights[term]))
    return sorted(found)


def _weight_from(matches: Sequence[tuple[int, int, str, float]], at: int) -> float:
    end = matches[at][0] + EXCERPT_CHARACTERS - LEAD_CHARACTERS
    near = matches[at : at + EXCERPT_CHARACTERS // 4]
    return sum({term: weight for start, _, term, weight in near if start < end}.values())
