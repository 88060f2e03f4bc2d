"""Reading an artifact whole, without what must stay private, in parts that fit a model."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.files import read_text
from rowen.home.settings import Settings
from rowen.models.request import estimate_tokens
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.projects import find_project
from rowen.tasks.remember.config import Config
from rowen.tasks.remember.context import Context, Origin, origin_of
from rowen.tasks.remember.privacy import without_secrets
from rowen.tasks.remember.sources import check_file, name_of

WITHHELD = "[withheld]"
# Where to cut, best first: before a heading, after a paragraph, a line, a sentence, a word.
SEAMS = tuple(map(re.compile, (r"\n(?=#{1,6} )", r"\n\n", r"\n", r"[.!?] |[。！？]", r"\s")))


class Artifact(Struct, frozen=True):
    origin: Origin
    parts: list[str]
    withheld_lines: int = 0


@task
def read_artifact(path: Path, context: Context, config: Config, settings: Settings) -> Artifact:
    check_file(path)
    text = read_text(path)
    if "\0" in text:
        raise RowenError(f"{path} is not a text file.")
    project = find_project(path.parent, settings.projects)
    origin = origin_of(context, name_of(path), project, topic=path.stem)
    leaks = LeakCheck(settings.privacy.private_tokens)
    lines = without_home_paths(without_secrets(text, config)).split("\n")
    shown = [WITHHELD if leaks.finds(line) else line for line in lines]
    parts = split("\n".join(shown), settings.models.chunk_tokens)
    return Artifact(origin, [part for part in parts if part.strip()], shown.count(WITHHELD))


def split(text: str, most_tokens: int) -> Iterator[str]:
    """Parts that add up to `text` exactly."""
    while (tokens := estimate_tokens(text)) > most_tokens:
        room = len(text) * most_tokens // tokens
        while estimate_tokens(text[:room]) > most_tokens:
            room = room * 9 // 10
        cut = last_seam(text, room // 2, room)
        yield text[:cut]
        text = text[cut:]
    yield text


def last_seam(text: str, earliest: int, latest: int) -> int:
    for seam in SEAMS:
        if found := list(seam.finditer(text, earliest, latest)):
            return found[-1].end()
    return latest
