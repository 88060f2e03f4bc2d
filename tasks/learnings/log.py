"""Reading a project's `.learnings/LEARNINGS.md`, which an agent keeps and Rowen never writes.

The usual entry is `## [LRN-20260110-001] correction`, with a status and `### Summary` below it,
but many files are free-form. So this only cuts the file into entries, and a model reads each.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from rowen.files import edits
from rowen.text import clip, one_line

FOLDER, NAME = ".learnings", "learnings.md"
ENTRY_CHARACTERS = 8_000
ID = r"[A-Z]{2,6}-\d{6,8}-[\w-]+"
HEADING = re.compile(
    rf"^ {{0,3}}(?:(?P<marks>#{{2,6}}|#(?=\s))[^\S\n]*(?=\S)|(?=[*_]*\[{ID}\]))(?P<title>.+)",
    re.MULTILINE | re.IGNORECASE,
)
HAS_ID = re.compile(rf"\W*({ID})", re.IGNORECASE)
IS_DATED = re.compile(r"\W*\d{4}[-/.]\d\d?[-/.]\d")
IS_PART = re.compile(r"\W*(summary|details|suggested action|metadata|resolution)\W*$", re.I)
FIELD = r"^[ \t>*_+-]*(?:{})[*_ ]*[:：][*_`\t ]*(.*)"
STATUS = re.compile(FIELD.format("status"), re.MULTILINE | re.IGNORECASE)
# An agent updates these each time, and the entry is still the same.
TALLY = re.compile(FIELD.format("status|priority|recurrence-count|last-seen"), re.M | re.I)
SETTLED = re.compile(r"\W*(promoted|won.?t.?fix|rejected|superseded|obsolete)", re.IGNORECASE)
# What the format's blank file holds.
TEMPLATE_HEADINGS = ("status definitions", "skill extraction fields")
TEMPLATE_LINE = re.compile(
    FIELD.format("categories|areas|statuses") + r"|^corrections, insights, and knowledge gaps.*",
    re.MULTILINE | re.IGNORECASE,
)


class LogEntry(Struct, frozen=True):
    title: str
    text: str

    @property
    def id(self) -> str:
        words = re.findall(r"[^\W_]+", TALLY.sub("", self.text).casefold())
        return hashlib.sha256(" ".join(words).encode()).hexdigest()[:16]

    @property
    def slug(self) -> str:
        found = HAS_ID.match(self.title)
        return found[1].upper() if found else clip(self.title, 60)

    @property
    def is_settled(self) -> bool:
        """Whether its status says that it is written down elsewhere, or was turned down."""
        statuses = STATUS.findall(edits.without_asides(self.text))
        return bool(statuses) and all(map(SETTLED.match, statuses))


def find_log(store: str | os.PathLike[str] | None) -> Path | None:
    """The log that `--store` names, or else the nearest one in the current checkout."""
    if store:
        given = Path(store).expanduser().absolute()
        places = [given, *given.glob("*")]
    else:
        upwards = [Path.cwd(), *Path.cwd().parents]
        root = next((at for at, folder in enumerate(upwards) if (folder / ".git").exists()), 0)
        places = [path for folder in upwards[: root + 1] for path in folder.glob(f"{FOLDER}/*")]
    return next((path for path in places if path.name.lower() == NAME and path.is_file()), None)


def parse_log(text: str) -> list[LogEntry]:
    """Every line but the title and the blank file's legend is in some entry."""
    starts = [(0, 1, ""), *_entry_headings(text), (len(text), 1, "")]
    entries = []
    for (start, level, title), (end, next_level, _) in pairwise(starts):
        block = text[start:end]
        body = block.partition("\n")[2] if title else block
        has_words = re.search(r"[^\W_]", TEMPLATE_LINE.sub("", body))
        if (has_words or 1 < level >= next_level) and title.lower() not in TEMPLATE_HEADINGS:
            entries.append(LogEntry(title or "the opening text", block.strip()))
    return list({entry.id: entry for entry in entries}.values())


def _entry_headings(text: str) -> Iterator[tuple[int, int, str]]:
    """The offset, level and title of each heading that is not part of the entry above it."""
    level, title = 1, ""
    for heading in HEADING.finditer(edits.without_asides(text)):
        new_level, new_title = len(heading["marks"] or "##"), one_line(heading["title"])
        is_numbered = HAS_ID.match(title)
        is_inside = new_level > level and (level > 1 or is_numbered)
        is_dated = IS_DATED.match(new_title) and not is_numbered
        if HAS_ID.match(new_title) or is_dated or not (is_inside or IS_PART.match(new_title)):
            level, title = new_level, new_title
            yield heading.start(), level, title


def in_parts(entry: LogEntry) -> list[LogEntry]:
    """A long entry, such as one list that has grown for months, is cut between its lines."""
    if len(entry.text) <= ENTRY_CHARACTERS:
        return [entry]
    parts = re.findall(
        rf"(?s).{{1,{ENTRY_CHARACTERS}}}(?:\n|\Z)|.{{{ENTRY_CHARACTERS}}}", entry.text
    )
    return [LogEntry(entry.title, part) for part in parts]
