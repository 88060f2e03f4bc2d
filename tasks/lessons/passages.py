"""Cutting a Markdown file into passages that hold one lesson each, whatever its shape."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt

from rowen.schemas.lessons import Passage, Store

PASSAGE_CHARACTERS = 1_500
MARKDOWN = MarkdownIt("commonmark").enable("table").disable("inline")
FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
DESCRIPTION = re.compile(r"^description:[ \t>|-]*(.*(?:\n[ \t]+.*)*)", re.MULTILINE | re.I)
CONTENTS_ENTRY = re.compile(r"^[ \t]*(?:[-*+]|\d+\.) +\[.*\]\(#.*\)[ \t]*$", re.MULTILINE)
# A bullet such as `- **Root cause:** …` is a part of its section's lesson, and not a lesson.
LABELLED = re.compile(
    r"\s*[-*+] +\**(?:origin|commit|failed|symptom|problem|(?:root )?cause|why|fix|solution|rule"
    r"|lesson|how to apply)\**:",
    re.IGNORECASE,
)


@dataclass
class Section:
    title: str
    level: int
    """0 for the text above the first heading."""
    first_line: int
    blocks: list[tuple[str, bool]]
    """Each block's text, and whether it stands alone as a bullet or a table's row does."""


def sections_of(text: str) -> list[Section]:
    front_matter = FRONT_MATTER.match(text)
    blanked = FRONT_MATTER.sub("\n" * front_matter[0].count("\n"), text) if front_matter else text
    lines = blanked.split("\n")
    sections = [Section("", 0, 0, [])]
    tokens = MARKDOWN.parse(blanked.replace("\r", " "))
    for index, token in enumerate(tokens):
        if token.map is None:
            continue
        source = "\n".join(lines[token.map[0] : token.map[1]]).strip()
        is_item = (token.type, token.level) in (("list_item_open", 1), ("tr_open", 2))
        if token.type == "heading_open" and token.level == 0:
            sections.append(Section(tokens[index + 1].content, int(token.tag[1]), token.map[0], []))
        elif is_item and tokens[index - 1].type != "thead_open":
            sections[-1].blocks.append((source, not LABELLED.match(source)))
        elif token.level == 0 and token.tag not in ("ul", "ol", "table", "hr"):
            sections[-1].blocks.append((source, False))
    return sections


def passages_of(store: Store, file: str, text: str) -> list[Passage]:
    if store == "feedback":
        whole = f"{description_of(text)}\n\n{FRONT_MATTER.sub('', text).strip()}"
        blocks = [(block, False) for block in whole.split("\n\n")]
        return [Passage(store, file, "", part) for part in packed(blocks)]
    return [
        Passage(store, file, section.title, part)
        for section in sections_of(text)
        for part in parts_of(section)
    ]


def parts_of(section: Section) -> list[str]:
    """A short section that has prose is one lesson. In a list, each bullet is one."""
    blocks = [block for block in section.blocks if not CONTENTS_ENTRY.match(block[0])]
    is_short = sum(len(text) for text, _ in blocks) <= PASSAGE_CHARACTERS
    if is_short and not all(stands_alone for _, stands_alone in blocks):
        blocks = [(text, False) for text, _ in blocks]
    if not section.blocks and section.level > 2:
        return [section.title]
    return list(packed(blocks))


def packed(blocks: list[tuple[str, bool]]) -> Iterator[str]:
    """Neighbouring blocks joined up to the size of a passage. Nothing is left out."""
    passage, is_closed = "", False
    for text, stands_alone in blocks:
        for piece in textwrap.wrap(
            text, PASSAGE_CHARACTERS, expand_tabs=False, replace_whitespace=False
        ):
            is_full = len(passage) + len(piece) > PASSAGE_CHARACTERS
            if passage and (is_closed or stands_alone or is_full):
                yield passage
                passage = ""
            passage, is_closed = f"{passage}\n\n{piece}".strip(), stands_alone
    if passage:
        yield passage


def description_of(text: str) -> str:
    """From the front matter, which is often not valid YAML."""
    front_matter = FRONT_MATTER.match(text)
    found = DESCRIPTION.search(front_matter[0]) if front_matter else None
    return " ".join(found[1].split()).strip("\"'") if found else ""
