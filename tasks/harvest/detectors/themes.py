"""The common lessons in `data/detectors/themes.toml`."""

import re
import tomllib
from functools import cache

import msgspec
from msgspec import Struct

from rowen.data import DATA
from rowen.tasks.harvest.detectors.cues import spaced

GAP = r"(?:\w+ ){0,4}"


class Theme(Struct, forbid_unknown_fields=True, kw_only=True, frozen=True):
    """The data file explains the fields."""

    cause: str
    signs: tuple[str, ...]
    unless: tuple[str, ...] = ()
    symptom: bool = False
    rejects: tuple[str, ...] = ()
    title: str
    how_to_apply: str


@cache
def themes() -> list[Theme]:
    table = tomllib.loads((DATA / "detectors" / "themes.toml").read_text(encoding="utf-8"))
    return msgspec.convert(table["theme"], list[Theme])


def theme_of(sentence: str, allow_symptoms: bool) -> Theme | None:
    # The closing mark lets a sign ask for the end of a sentence.
    words = spaced(f"{sentence} .")
    for theme in themes():
        is_allowed = allow_symptoms or not theme.symptom
        if is_allowed and has_any(theme.signs, words) and not has_any(theme.unless, words):
            return theme
    return None


def has_any(phrases: tuple[str, ...], words: str) -> bool:
    return bool(phrases and compiled(phrases).search(words))


@cache
def compiled(phrases: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(f" (?:{'|'.join(phrases).replace('GAP', GAP)})(?= )")
