"""Reading the lessons already written down, as passages. A missing store is normal."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from markdown_it import MarkdownIt

from rowen.engine.dag import task
from rowen.files import decode, read_text
from rowen.schemas.lessons import Passage, Store
from rowen.tasks.lessons.repository import Repository
from rowen.tasks.lessons.setup import Setup
from rowen.text.similarity import Index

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
LESSONS, CATALOG, RULES = "docs/lessons-learned.md", "docs/friction-catalog.md", ".claude/rules"
STORES: tuple[Store, ...] = get_args(Store)
IN_REPOSITORY: dict[Store, str] = {
    "lessons-learned": re.escape(LESSONS),
    "friction-catalog": re.escape(CATALOG),
    "rules": r"\.claude/rules/.+\.md",
    "memory-index": r"memory\.md",
    "instructions": r"(?:\.claude/)?claude\.md|agents\.md",
}
IN_MEMORY: dict[Store, str] = {"memory-index": r"memory\.md", "feedback": r"feedback[_-].*\.md"}
NEAREST_OVERALL, NEAREST_PER_STORE = 8, 2


@dataclass
class Section:
    title: str
    level: int
    """0 for the text above the first heading."""
    first_line: int
    blocks: list[tuple[str, bool]]
    """Each block's text, and whether it stands alone as a bullet or a table's row does."""


def split_sections(text: str) -> list[Section]:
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


def split_passages(store: Store, file: str, text: str) -> list[Passage]:
    text = re.sub(r"\r\n?", "\n", text).replace("\xa0", " ")
    if store == "feedback":
        whole = f"{read_description(text)}\n\n{FRONT_MATTER.sub('', text).strip()}"
        blocks = [(block, False) for block in whole.split("\n\n")]
        return [Passage(store, file, "", part) for part in _packed(blocks)]
    return [
        Passage(store, file, section.title, part)
        for section in split_sections(text)
        for part in _split_section(section)
    ]


def _split_section(section: Section) -> list[str]:
    """A short section that has prose is one lesson. In a list, each bullet is one."""
    blocks = [block for block in section.blocks if not CONTENTS_ENTRY.match(block[0])]
    is_short = sum(len(text) for text, _ in blocks) <= PASSAGE_CHARACTERS
    if is_short and not all(stands_alone for _, stands_alone in blocks):
        blocks = [(text, False) for text, _ in blocks]
    if not section.blocks and section.level > 2:
        return [section.title]
    return list(_packed(blocks))


def _packed(blocks: list[tuple[str, bool]]) -> Iterator[str]:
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


def read_description(text: str) -> str:
    """From the front matter, which is often not valid YAML."""
    front_matter = FRONT_MATTER.match(text)
    found = DESCRIPTION.search(front_matter[0]) if front_matter else None
    return " ".join(found[1].split()).strip("\"'") if found else ""


class StoredLessons:
    """Passages in the stores' order of precedence, searchable by similarity."""

    def __init__(self, passages: list[Passage]) -> None:
        self.passages = sorted(passages, key=lambda passage: STORES.index(passage.store))
        self._index = Index([searchable(passage) for passage in self.passages])

    def nearest(self, query: str, limit: int) -> list[Passage]:
        return [self.passages[position] for position, _ in self._index.nearest(query, limit)]

    def shortlist(self, query: str) -> list[Passage]:
        """The nearest passages, and the nearest of each store, so that none is crowded out."""
        ranked = self.nearest(query, len(self.passages))
        chosen = set(ranked[:NEAREST_OVERALL])
        for store in STORES:
            chosen.update([each for each in ranked if each.store == store][:NEAREST_PER_STORE])
        return [passage for passage in self.passages if passage in chosen]


def searchable(passage: Passage) -> str:
    name = Path(passage.file).stem if passage.store == "feedback" else passage.section
    return f"{name}\n{passage.text}"


@task
def read_stores(setup: Setup) -> StoredLessons:
    return StoredLessons(stored_passages(setup.repo, setup.memory))


def stored_passages(repo: Repository, memory: Path) -> list[Passage]:
    passages = [*_folder_passages(repo.root, IN_REPOSITORY), *_folder_passages(memory, IN_MEMORY)]
    known = {passage.text for passage in passages}
    for passage in _branch_passages(repo):
        if passage.text not in known:
            known.add(passage.text)
            passages.append(passage)
    return passages


def _folder_passages(folder: Path, patterns: dict[Store, str]) -> Iterator[Passage]:
    for place in ("*", "[Dd]ocs/*", ".claude/*", f"{RULES}/**/*"):
        for path in sorted(folder.glob(place)):
            name = path.relative_to(folder).as_posix()
            if (store := _match_store(name, patterns)) and path.is_file():
                yield from split_passages(store, name, read_text(path))


def _branch_passages(repo: Repository) -> Iterator[Passage]:
    """From earlier harvests, and from the remote's main branch if HEAD is behind it."""
    branches = repo.harvest_branches("--no-merged=HEAD")
    if (main := repo.default_branch()) and not repo.is_ancestor(main, "HEAD"):
        branches.append(main)
    seen = set(repo.files_at("HEAD", "docs", RULES).values()) if branches else set()
    for branch in branches:
        for path, blob in repo.files_at(branch, "docs", RULES).items():
            if blob and blob not in seen and _match_store(path, IN_REPOSITORY):
                seen.add(blob)
                name = f"{branch}:{path}"
                yield from split_passages("branch", name, decode(repo.blob(blob), name))


def _match_store(name: str, patterns: dict[Store, str]) -> Store | None:
    return next((store for store in patterns if re.fullmatch(patterns[store], name.lower())), None)
