"""Where a project keeps its traces and skills, and the limits that it sets."""

import json
import os
from pathlib import Path

from rowen.errors import RowenError
from rowen.files import read_text

RULES_FILE = "SKILL_MEMORY.md"
REFERENCES_FILE = "EXAMPLES.md"
GLOBAL_FILE = "GLOBAL_SKILL_MEMORY.md"
GLOBAL = "GLOBAL"


class Project:
    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.root = Path(folder).expanduser().resolve() if folder else enclosing_project()
        if not self.root.is_dir():
            raise RowenError(f"The project {self.root} is not a folder.")
        self.traces = self.root / ".claude" / "traces"
        self.trace = self.traces / "trace.md"
        self.lock = self.traces / ".trace_lock"
        self.skills = self.root / ".skillmanager" / ".skills"

        limits = positive_numbers(self.traces / "config" / "limits.json")
        self.pipeline_days = limits.get("pipeline_pending_expire_days", 7)
        self.unvalidated_days = limits.get("validated_uncertain_expire_days", 14)
        governance = positive_numbers(self.traces / "governance.json")
        self.word_cap = int(governance.get("file_capacity_words", 2000))
        self.merge_jaccard = governance.get("jaccard_threshold", 0.5)

    def skill_names(self) -> list[str]:
        files = (*self.skills.glob("*/SKILL.md"), *self.skills.glob(f"*/{RULES_FILE}"))
        return sorted({file.parent.name for file in files})

    def file_of(self, skill: str, is_reference: bool = False) -> str:
        """The path, within the project, of the file that takes a skill's rules or references."""
        if skill == GLOBAL:
            places = self.skills / GLOBAL_FILE, self.skills.parent / GLOBAL_FILE
            path = next(filter(Path.exists, places), places[0])
        else:
            path = self.skills / skill / (REFERENCES_FILE if is_reference else RULES_FILE)
        return path.relative_to(self.root).as_posix()

    def is_off_limits(self, file: str) -> bool:
        """`.claude/skills/` is a generated mirror, which a link must not lead a write into."""
        return "/.claude/skills/" in (self.root / file).resolve().as_posix().lower()


def enclosing_project() -> Path:
    here = Path.cwd().resolve()
    roots = (
        folder
        for folder in (here, *here.parents)
        if (folder / ".claude" / "traces").is_dir() or (folder / ".git").exists()
    )
    return next(roots, here)


def positive_numbers(path: Path) -> dict[str, float]:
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
