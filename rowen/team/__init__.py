"""What a repository shares with its team: `.rowen/rules.toml`, and a block in its rules file."""

import os
from pathlib import Path

from rowen.errors import RowenError

RULES_FILE = ".rowen/rules.toml"
BLOCK_START, BLOCK_END = "<!-- rowen:start -->", "<!-- rowen:end -->"


def root_of(directory: str | Path) -> Path:
    """The checkout that a folder is in; outside git, the folder itself."""
    folder = Path(os.path.realpath(os.path.expanduser(directory)))
    return next((one for one in (folder, *folder.parents) if os.path.exists(one / ".git")), folder)


def is_inside(root: Path, path: Path) -> bool:
    """Whether a path, with its links followed, is one of the checkout's own files."""
    target = Path(os.path.realpath(path))
    return target.is_relative_to(root) and ".git" not in target.relative_to(root).parts


def own_file(root: Path, name: str) -> Path:
    """A clone brings its links, so one that leads elsewhere is neither read nor written."""
    if not is_inside(root, root / name):
        raise RowenError(f"{name} is a link that leads out of the repository. Make it a file.")
    return (root / name).resolve()
