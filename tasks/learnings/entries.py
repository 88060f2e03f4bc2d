"""The format of a store's files: `## ` blocks of `- key: value` bullets, under a schema marker."""

import hashlib
import re
from collections.abc import Mapping
from datetime import date
from itertools import pairwise

from msgspec import Struct

from rowen.files.edits import Splice, spliced, without_asides
from rowen.text import one_line, printable

SCHEMA_VERSION = "1"
MARKER = re.compile(
    r"^[ \t]*<!--[^>\n]*schema[_ -]version\s*[:=]\s*[\"']?([\w.]+)", re.MULTILINE | re.IGNORECASE
)
HEADING = re.compile(r"^ {0,3}(#{2,6}|#(?=\s))[^\S\n]*(\S.*)$", re.MULTILINE)
BULLET = re.compile(r"(\s*)[-*+•]\s+[*`]*([A-Za-z][\w -]{0,30}?)[*`]*\s*[:：](?:\*\*)?(.*)")
DATE = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?:T[\d:.+Z-]+)?")
# The bullet that makes a block a candidate or a convention, whatever its heading's level.
LEADING = ("observation", "preference")
# What a run adds to a block. An entry is the same entry with or without these.
BOOKKEEPING = ("deferred", "disposition", "processed", "reason")


class Bullet(Struct):
    key: str
    value: str
    indent: str
    start: int
    end: int


class Entry(Struct, frozen=True):
    heading: str
    text: str
    start: int
    bullets: list[Bullet]
    """The entry's own bullets, not nested ones. Their offsets count from the entry's start."""

    def __getitem__(self, key: str) -> str:
        return next((bullet.value for bullet in self.bullets if bullet.key == key), "")

    @property
    def id(self) -> str:
        added = [Splice(b.start, b.end) for b in self.bullets if b.key in BOOKKEEPING]
        words = one_line(spliced(self.text, added))
        return hashlib.sha256(words.encode()).hexdigest()[:16]

    @property
    def slug(self) -> str:
        dated = DATE.match(self.heading)
        return self.heading[dated.end() if dated else 0 :].strip(" \t\xa0·•|:–—-") or self.heading

    @property
    def captured_on(self) -> date:
        return parse_date(self.heading) or parse_date(self["deferred"]) or date.min

    @property
    def skill(self) -> str:
        """The skill that it is about, in lower case. Empty if it does not say."""
        verified = re.search(r"against the (\S+) SKILL", self["verified"])
        named = self["skill"].partition(" #")[0] or (verified[1] if verified else "")
        return named.strip("`'\"*/ ").casefold()

    def is_for(self, *skills: str) -> bool:
        return self.skill in ("", *(skill.casefold() for skill in skills))

    def count(self, key: str) -> int:
        return sum(bullet.key == key for bullet in self.bullets)

    @property
    def is_deferred(self) -> bool:
        return any(bullet.key == "deferred" for bullet in self.bullets)

    def removal(self) -> Splice:
        return Splice(self.start, self.start + len(self.text))

    def addition(self, fields: Mapping[str, str]) -> Splice:
        """More bullets, after the last one."""
        last = self.bullets[-1]
        at = self.start + last.end
        opening = "" if self.text[: last.end].endswith("\n") else "\n"
        return Splice(at, at, opening + _render_bullets(fields, last.indent))

    def update(self, key: str, value: str) -> Splice:
        for old in self.bullets:
            if old.key == key:
                new = _render_bullets({key: value}, old.indent)
                return Splice(self.start + old.start, self.start + old.end, new)
        return self.addition({key: value})

    def with_bullets(self, fields: Mapping[str, str]) -> str:
        """A copy of the block, for another file."""
        start, end, text = self.addition(fields)
        copy = spliced(self.text, [Splice(start - self.start, end - self.start, text)])
        return copy.rstrip() + "\n"


def parse_entries(text: str) -> list[Entry]:
    visible = without_asides(text)
    starts, entries, level = [], set(), 2
    for heading, start, end in _spans(list(HEADING.finditer(visible)), text):
        depth, leads = len(heading[1]), _leads(visible[start:end])
        if leads or depth <= level:
            starts.append(heading)
            level = max(depth, 2)
            if leads or depth > 1:
                entries.add(start)
    return [
        Entry(one_line(heading[2]), text[start:end], start, _parse_bullets(visible[start:end]))
        for heading, start, end in _spans(starts, text)
        if start in entries
    ]


def _spans(headings: list[re.Match[str]], text: str) -> list[tuple[re.Match[str], int, int]]:
    spans = pairwise([*(heading.start() for heading in headings), len(text)])
    return [(heading, *span) for heading, span in zip(headings, spans, strict=True)]


def _leads(block: str) -> bool:
    return any(bullet.key in LEADING for bullet in _parse_bullets(block))


def stray_line(text: str) -> int | None:
    """The number of the first line that has words and is neither a heading nor in an entry."""
    blanks = [
        Splice(e.start, e.start + len(e.text), "\n" * e.text.count("\n"))
        for e in parse_entries(text)
    ]
    lines = enumerate(without_asides(spliced(text, blanks)).split("\n"), 1)
    return next((n for n, line in lines if re.match(r"[^#\w]*\w", line)), None)


def _parse_bullets(block: str) -> list[Bullet]:
    bullets: list[Bullet] = []
    for line in re.finditer(r"[^\n]+\n?", block):
        found = BULLET.match(line[0])
        own_depth = len(bullets[0].indent.expandtabs(4)) + 1 if bullets else len(line[0]) * 4
        if found and len(found[1].expandtabs(4)) <= own_depth:
            key = re.sub("[_ ]", "-", found[2].lower())
            bullets.append(Bullet(key, one_line(found[3]), found[1], *line.span()))
        elif bullets and _continues(bullets[-1], line):
            bullets[-1].value = one_line(f"{bullets[-1].value} {line[0]}")
            bullets[-1].end = line.end()
    return bullets


def _continues(bullet: Bullet, line: re.Match[str]) -> bool:
    """Whether a line is more of a bullet's value: wrapped directly below it, or indented."""
    return bool(line[0].strip("-*_ \t\n")) and (line.start() == bullet.end or line[0][0] in " \t")


def schema_version(text: str) -> str:
    """The marker stands above the entries. Capture may leave it out, which means version 1."""
    found = MARKER.search(f"\n{text}".partition("\n## ")[0])
    return found[1].removesuffix(".0") if found else SCHEMA_VERSION


def marker(kind: str) -> str:
    return f"<!-- resolve-learnings/{kind} schema_version: {SCHEMA_VERSION} -->\n"


def parse_date(value: str) -> date | None:
    """The date that a value starts with, year first. A `# comment` may follow."""
    found = DATE.match(value.lstrip("\"'`*"))
    try:
        return date(*map(int, found.groups())) if found else None
    except ValueError:
        return None


def render_entry(heading: str, fields: Mapping[str, str]) -> str:
    return f"## {as_value(heading)}\n{_render_bullets(fields)}"


def _render_bullets(fields: Mapping[str, str], indent: str = "") -> str:
    return "".join(f"{indent}- {key}: {as_value(text)}\n" for key, text in fields.items() if text)


def as_value(text: str) -> str:
    """One line, so that text cannot become a bullet or an entry of its own."""
    return printable(one_line(text))
