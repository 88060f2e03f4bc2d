"""Where a project keeps its traces and skills, the limits that it sets, and its lock."""

import json
import os
import re
import socket
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import psutil
from msgspec import Struct

from rowen.errors import RowenError
from rowen.files import edits, read_text
from rowen.findings.rule_files import rule_files
from rowen.home.locks import LockHeld
from rowen.home.settings import Settings, read_config
from rowen.privacy.leaks import LeakCheck
from rowen.projects import find_project
from rowen.projects.joins import load_joins
from rowen.projects.skills import GENERATED_FROM, LOADED, MANAGED, find_skills
from rowen.register.evolve import rejected_proposals
from rowen.register.store import Register
from rowen.tasks.evolve.anchors import Code
from rowen.tasks.evolve.rules import Rule, live_rules
from rowen.tasks.evolve.trace import Rejection, parse_rejections

RULES_FILE = "SKILL_MEMORY.md"
REFERENCES_FILE = "EXAMPLES.md"
GLOBAL_FILE = "GLOBAL_SKILL_MEMORY.md"
GLOBAL = "GLOBAL"
STALE_AFTER_MINUTES = 30
HOLDER = re.compile(r"rowen pid:(\d+) host:(\S+)")


class Project:
    def __init__(
        self, folder: str | os.PathLike[str] | None = None, register: Register | None = None
    ) -> None:
        self.root = Path(folder).expanduser().resolve() if folder else _enclosing_project()
        if not self.root.is_dir():
            raise RowenError(f"The project {self.root} is not a folder.")
        self.code = Code(self.root)
        traces = self.root / ".claude" / "traces"
        self.trace = traces / "trace.md"
        self.lock = traces / ".trace_lock"
        self.register = register
        self.settings = read_config(register.home) if register else Settings()
        self.leaks = LeakCheck(self.settings.privacy.private_tokens)
        folders = self.settings.skills.folders
        self.missing_folders = [
            name for name in folders if not (self.root / Path(name).expanduser()).is_dir()
        ]

        limits = _positive_numbers(traces / "config" / "limits.json")
        self.pipeline_days = limits.get("pipeline_pending_expire_days", 7)
        self.unvalidated_days = limits.get("validated_uncertain_expire_days", 14)
        governance = _positive_numbers(traces / "governance.json")
        self.word_cap = int(min(governance.get("file_capacity_words", 2000), sys.maxsize))
        self.merge_jaccard = governance.get("jaccard_threshold", 0.5)

    @cached_property
    def skills(self) -> dict[str, Path]:
        return find_skills(self.root, self.settings.skills.folders)

    @cached_property
    def name(self) -> str:
        """What the register calls the project."""
        joins = load_joins(self.register.home) if self.register else None
        return find_project(self.root, self.settings.projects, joins)

    def skill_names(self) -> list[str]:
        return list(self.skills)

    def instructions(self, skill: str) -> str:
        """The text of a skill's SKILL.md."""
        files = self.skills[skill].iterdir() if skill in self.skills else ()
        return "".join(read_text(file) for file in files if file.name.lower() == "skill.md")

    def rule_file(self, skill: str, is_reference: bool = False) -> str:
        """The path, within the project, of the file that takes a skill's rules or references."""
        if skill == GLOBAL:
            managed = self.root / MANAGED
            folders = managed, managed.parent, *(each.parent for each in self.skills.values())
            places = [folder / GLOBAL_FILE for folder in folders]
            path = next(filter(Path.exists, places), places[0])
        else:
            path = self.skills[skill] / (REFERENCES_FILE if is_reference else RULES_FILE)
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def rejections(self) -> list[Rejection]:
        """Those in the trace, where deleting one withdraws it; with no trace, the register's."""
        if self.trace.exists() or not self.register:
            return parse_rejections(edits.load(self.trace).text)
        with self.register.read() as db:
            return [Rejection(**row) for row in rejected_proposals(db, str(self.root))]

    def is_kept(self, file: str) -> bool:
        """Whether rules belong in this file: Rowen starts no file that nothing would read."""
        path, managed = self.root / file, self.root / MANAGED
        is_managed = managed.is_dir() and path.is_relative_to(managed)
        return not self.is_off_limits(file) and (is_managed or path.exists() or self.is_read(file))

    def is_read(self, file: str) -> bool:
        """An agent loads SKILL.md and its rules files, and any other file only if they name it."""
        path = self.root / file
        texts = [
            self.instructions(name)
            for name, folder in self.skills.items()
            if self._is_loaded(name) and (path.name == GLOBAL_FILE or folder == path.parent)
        ]
        if path.name == GLOBAL_FILE and path.exists():
            texts += map(read_text, rule_files([str(self.root)]))
        elif path.name == GLOBAL_FILE:
            return False
        return any(re.search(rf"\b{re.escape(path.name)}", text) for text in texts)

    def _is_loaded(self, skill: str) -> bool:
        is_source = any(self.skills[skill].parent == self.root / each for each in GENERATED_FROM)
        return not is_source or any((self.root / each / skill).is_dir() for each in LOADED)

    def is_off_limits(self, file: str) -> bool:
        """`.claude/skills/` is a generated mirror, so no write goes into it or through it."""
        path = self.root / file
        return any("/.claude/skills/" in each.as_posix().lower() for each in (path, path.resolve()))


class RuleFiles(Struct, frozen=True):
    """A project's rule files, as they are at the moment of reading."""

    project: Project
    unwritten: Mapping[str, str] = {}
    """Files as a dry run's earlier proposals would leave them."""

    def read(self, file: str) -> str:
        return self.unwritten.get(file) or edits.load(self.project.root / file).text

    def read_rules(self, skill: str) -> list[Rule]:
        return live_rules(self.read(self.project.rule_file(skill)))


def _enclosing_project() -> Path:
    here = Path.cwd().resolve()
    roots = (
        folder
        for folder in (here, *here.parents)
        if (folder / ".claude" / "traces").is_dir() or (folder / ".git").exists()
    )
    return next(roots, here)


def _positive_numbers(path: Path) -> dict[str, float]:
    """The values of a JSON file that may override a default."""
    try:
        table = json.loads(read_text(path).strip() or "{}") if path.exists() else {}
    except json.JSONDecodeError as error:
        raise RowenError(f"{path} is not valid JSON: {error}. Nothing was changed.") from None
    if not isinstance(table, dict):
        raise RowenError(f"{path} must hold a JSON object. Nothing was changed.")
    return {
        key.lower(): value
        for key, value in table.items()
        if type(value) in (int, float) and value > 0
    }


@contextmanager
def trace_lock(path: Path) -> Iterator[None]:
    """Hold `.trace_lock`, which tells the capture hook not to compact the trace."""
    claim = f"rowen pid:{psutil.Process().pid} host:{socket.gethostname()}\n".encode()
    if path.exists() and _is_stale(path):
        path.unlink(missing_ok=True)
    try:
        with path.open("xb") as file:
            file.write(claim)
    except FileExistsError:
        raise LockHeld(
            f"Another run holds the lock {path}. Try again when it has finished, or delete the "
            "file if none is running."
        ) from None
    try:
        yield
    finally:
        if path.exists() and path.read_bytes() == claim:
            path.unlink()


def _is_stale(path: Path) -> bool:
    """Rowen's own lock lasts as long as its process. Any other can only be judged by its age."""
    taken_at = path.stat().st_mtime
    holder = HOLDER.match(path.read_text(encoding="utf-8", errors="replace"))
    if not holder or holder[2] != socket.gethostname():
        return time.time() - taken_at > STALE_AFTER_MINUTES * 60
    try:
        # A process that started after the lock was taken has only reused the id.
        return psutil.Process(int(holder[1])).create_time() > taken_at + 2
    except psutil.NoSuchProcess:
        return True
