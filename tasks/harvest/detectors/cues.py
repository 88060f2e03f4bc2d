"""Matching text against the phrases in `data/detectors/cues.toml`."""

import re
import tomllib
from functools import cache

from rowen.data import DATA

# The dots in `.env` and `config.yaml` end no sentence.
WORD_OR_MARK = re.compile(r"\w+|\.(?![\w/\\])|[^\w\s.*_`\"“”]")
UNSPACED = re.compile("[\u3040-\u9fff\uac00-\ud7af]")
APOSTROPHES = str.maketrans({"'": None, "’": None, "\n": " . ", "，": ",", "。": " . "})


def spaced(text: str) -> str:
    """The form in which text is matched. It starts like any later sentence, after a full stop.

    Patterns that start with a space are several times faster than those that start with `\\b`.
    """
    return f" . {' '.join(WORD_OR_MARK.findall(text.lower().translate(APOSTROPHES)))} "


@cache
def patterns(group: str, is_spaced: bool) -> dict[str, re.Pattern[str]]:
    table = tomllib.loads((DATA / "detectors" / "cues.toml").read_text(encoding="utf-8"))
    start = r"\A \." if group == "opens" else ""
    compiled = {}
    for name, phrases in table[group].items():
        lines = phrases.strip().splitlines()
        forms = [" (?:{})(?= )".format("|".join(line for line in lines if line[0] != "~"))]
        if not is_spaced:
            forms += [f" ?(?:{line[1:]})" for line in lines if line[0] == "~"]
        compiled[name] = re.compile(f"{start}(?:{'|'.join(forms)})")
    return compiled


def cues_in(text: str, *groups: str) -> set[str]:
    """The names of the groups' cues that a text has."""
    if not text:
        return set()
    words = spaced(text)
    is_spaced = words.isascii() or not UNSPACED.search(words)
    return {
        name
        for group in groups
        for name, cue in patterns(group, is_spaced).items()
        if cue.search(words)
    }
