"""Finding the files in which a project has written its rules."""

import os
from collections.abc import Iterable
from pathlib import Path

RULE_FILES = ("CLAUDE.md", "AGENTS.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "GEMINI.md")
RULE_FOLDER = ".claude/rules"


def rule_files(directories: Iterable[str]) -> list[Path]:
    """The rule files in these working directories and above them, up to each checkout's root."""
    folders = set()
    for directory in map(Path, directories):
        if directory.is_absolute() and directory.is_dir():
            upwards = [directory, *directory.parents]
            root = next((at for at, folder in enumerate(upwards) if (folder / ".git").exists()), 0)
            folders.update(upwards[: root + 1])
    candidates = (
        path
        for folder in sorted(folders)
        for path in (
            *map(folder.joinpath, RULE_FILES),
            *sorted(folder.glob(f"{RULE_FOLDER}/**/*.md")),
        )
    )
    return [path for path in candidates if os.access(path, os.R_OK) and path.is_file()]
