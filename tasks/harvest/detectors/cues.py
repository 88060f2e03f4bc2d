"""Matching text against the phrases in `data/detectors/cues.toml`."""

import re
import tomllib
from functools import cache

from rowen.data import DATA

WORD_OR_MARK = re.compile(r"\w+|[^\w\s*_`\"“”]")
APOSTROPHES = str.maketrans({"'": None, "’": None, "\n": " . ", "，": ",", "。": "."})


def spaced(text: str) -> str:
    """The form in which text is matched. It starts like any later sentence, after a full stop.

    Patterns that start with a space are several times faster than those that start with `\\b`.
    """
    return f" . {' '.join(WORD_OR_MARK.findall(text.lower().translate(APOSTROPHES)))} "


@cache
def patterns(group: str, is_ascii: bool) -> dict[str, re.Pattern[str]]:
    table = tomllib.loads((DATA / "detectors" / "cues.toml").read_text(encoding="utf-8"))
    start = r"\A \." if group == "opens" else ""
    compiled = {}
    for name, phrases in table[group].items():
        lines = phrases.strip().splitlines()
        forms = [" (?:{})(?= )".format("|".join(line for line in lines if line[0] != "~"))]
        if not is_ascii:
            forms += [f" ?(?:{line[1:]})" for line in lines if line[0] == "~"]
        compiled[name] = re.compile(f"{start}(?:{'|'.join(forms)})")
    return compiled


def cues_in(text: str, group: str) -> set[str]:
    """The names of a group's cues that a text has."""
    words = spaced(text)
    return {name for name, cue in patterns(group, words.isascii()).items() if cue.search(words)}
