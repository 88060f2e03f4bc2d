"""Files as sources: what they are called in a memory, and which may not be one."""

import re
from pathlib import Path

from rowen.errors import RowenError
from rowen.privacy.leaks import without_home_paths
from rowen.tasks.remember.config import repository_of

OPERATIONAL = re.compile(
    r"(?<![\w.-])(?:progress|needs-you|queue|completed|goals)\.md(?![\w-]|\.\w)"
    r"|-state\.json(?![\w-]|\.\w)"
    r"|(?<![\w.-])reports[\\/]",
    re.IGNORECASE,
)
WHY_REFUSED = "is an operational file, which holds passing state and is never remembered"
LARGEST_FILE_BYTES = 5_000_000


def is_operational(source: str) -> bool:
    return bool(OPERATIONAL.search(source))


def name_of(path: Path) -> str:
    """The path from its repository's root, else from the working directory, else in full."""
    path = path.parent.resolve() / path.name
    base = repository_of(path.parent) or Path.cwd()
    inside = path.is_relative_to(base) and base != base.parent
    return without_home_paths((path.relative_to(base) if inside else path).as_posix())


def check_file(path: Path) -> None:
    """Refuse an operational file, under its own name or behind a link, and one too large."""
    if is_operational(name_of(path)) or is_operational(name_of(path.resolve())):
        raise RowenError(f"{path} {WHY_REFUSED}.")
    if path.is_dir():
        raise RowenError(f"{path} is a folder. Name one file.")
    if not path.exists():
        raise RowenError(f"{path} does not exist.")
    check_size(path.stat().st_size, path)


def check_size(size_bytes: int, source: object) -> None:
    if size_bytes > LARGEST_FILE_BYTES:
        raise RowenError(f"{source} is over the limit of {LARGEST_FILE_BYTES:,} bytes. Split it.")
