"""Reading the places where lessons are already written down. A missing one is normal."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from rowen.agents.claude import reader as claude
from rowen.engine.dag import task
from rowen.files import decode, read_text
from rowen.schemas.lessons import Passage, Store
from rowen.tasks.lessons.passages import passages_of
from rowen.tasks.lessons.repository import Repository
from rowen.text.similarity import Index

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


class Shelf:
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
def read_stores(repo: Repository, memory: Path) -> Shelf:
    return Shelf(stored_passages(repo, memory))


def stored_passages(repo: Repository, memory: Path) -> list[Passage]:
    passages = [*folder_passages(repo.root, IN_REPOSITORY), *folder_passages(memory, IN_MEMORY)]
    known = {passage.text for passage in passages}
    for passage in branch_passages(repo):
        if passage.text not in known:
            known.add(passage.text)
            passages.append(passage)
    return passages


def folder_passages(folder: Path, patterns: dict[Store, str]) -> Iterator[Passage]:
    for place in ("*", "[Dd]ocs/*", ".claude/*", f"{RULES}/**/*"):
        for path in sorted(folder.glob(place)):
            name = path.relative_to(folder).as_posix()
            if (store := store_of(name, patterns)) and path.is_file():
                yield from passages_of(store, name, read_text(path))


def branch_passages(repo: Repository) -> Iterator[Passage]:
    """From earlier harvests, and from the remote's main branch if HEAD is behind it."""
    branches = repo.harvest_branches("--no-merged=HEAD")
    if (main := repo.default_branch()) and not repo.is_ancestor(main, "HEAD"):
        branches.append(main)
    seen = set(repo.files_at("HEAD", "docs", RULES).values()) if branches else set()
    for branch in branches:
        for path, blob in repo.files_at(branch, "docs", RULES).items():
            if blob and blob not in seen and store_of(path, IN_REPOSITORY):
                seen.add(blob)
                name = f"{branch}:{path}"
                text = decode(repo.blob(blob), name).replace("\r\n", "\n")
                yield from passages_of("branch", name, text)


def store_of(name: str, patterns: dict[Store, str]) -> Store | None:
    return next((store for store in patterns if re.fullmatch(patterns[store], name.lower())), None)


def memory_folder(repo: Repository, chosen: str | None) -> Path:
    """Claude Code keeps one folder for a repository and all of its worktrees."""
    if chosen:
        return Path(chosen).expanduser()
    checkout = repo.common_dir.parent if repo.common_dir.name == ".git" else repo.root
    name = re.sub(r"[^A-Za-z0-9]", "-", str(checkout))
    folders = [projects / name / "memory" for projects in claude.folders()]
    return next(filter(Path.is_dir, folders), folders[0])
