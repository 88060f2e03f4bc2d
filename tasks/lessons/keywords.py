"""Finding the words that say something went wrong."""

import re
from collections.abc import Iterable

# Each keyword with its strength: how surely it marks a mistake that cost something.
STRENGTHS = {
    "revert": 3, "regress": 3, "crash": 3, "broke": 3, "footgun": 3,
    "defect": 2, "park": 2, "needs-fix": 2, "swr": 2, "missed": 2, "drift": 2, "fix!:": 2,
    "fix(": 1, "fix:": 1,
}  # fmt: skip
DEFAULT_KEYWORDS = tuple("SWR" if keyword == "swr" else keyword for keyword in STRENGTHS)
OWN_KEYWORD_STRENGTH = 2


class Keywords:
    """Matches whole tokens and their inflections, in any letter case."""

    def __init__(self, keywords: Iterable[str] | None = None) -> None:
        chosen = DEFAULT_KEYWORDS if keywords is None else map(str.strip, keywords)
        spellings = {keyword.lower(): keyword for keyword in chosen if keyword}
        self._keywords = {
            form: keyword for keyword in spellings.values() for form in forms(keyword)
        }
        self._keywords.update(spellings)
        tokens = "|".join(
            re.escape(form) + (r"\b" if re.match(r"\w", form[-1], re.ASCII) else "")
            for form in sorted(self._keywords, key=len, reverse=True)
        )
        self._pattern = re.compile(rf"(?<!\w)(?:{tokens or '(?!)'})")
        # Most lines hold no keyword, and ruling them out by the stems alone is much faster.
        stems = (re.escape(keyword.removesuffix("e") or keyword) for keyword in spellings)
        self._stems = re.compile("|".join(stems))

    def found_in(self, line: str) -> list[str]:
        """The distinct keywords of a line, the strongest first."""
        lowered = line.lower()
        if not self._stems.search(lowered):
            return []
        found = dict.fromkeys(self._keywords[form] for form in self._pattern.findall(lowered))
        return sorted(found, key=strength_of, reverse=True)


def forms(keyword: str) -> list[str]:
    """Regular English inflections. Some are not words, which does no harm; `-er` would."""
    word = keyword.lower()
    if not word[-1].isalpha():
        return []
    if word.endswith("e"):
        return [word[:-1] + ending for ending in ("es", "ed", "en", "ing", "ion", "ions")]
    endings = ("s", "es", "ed", "ing", "ion", "ions", "ive", f"{word[-1]}ed", f"{word[-1]}ing")
    return [word + ending for ending in endings]


def strength_of(keyword: str) -> int:
    return STRENGTHS.get(keyword.lower(), OWN_KEYWORD_STRENGTH)
