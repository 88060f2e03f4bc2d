"""A folder's project and settings, cached: working them out takes longer than a whole hook."""

import json
from contextlib import suppress
from pathlib import Path

from rowen.home import Home

MAX_FOLDERS_CACHED = 200


class Folder:
    """Not a dataclass, whose import alone would take a quarter of the hook's time."""

    def __init__(self, project: str | None, tokens: int, holdout: float) -> None:
        self.project = project
        """None if the folder is excluded."""
        self.tokens = tokens
        self.holdout = holdout


def look_up(home: Home, directory: str) -> Folder:
    path, stamp = home.feed / "folders.json", stamp_of(home, Path(directory))
    cached = {}
    with suppress(OSError, ValueError):
        cached = json.loads(path.read_bytes())
    if (entry := cached.pop(directory, None)) and entry["stamp"] == stamp:
        return Folder(**entry["folder"])

    from rowen.files import write_atomically

    folder = work_out(home, directory)
    cached[directory] = {"stamp": stamp, "folder": vars(folder)}
    with suppress(OSError):
        write_atomically(path, json.dumps(dict(list(cached.items())[-MAX_FOLDERS_CACHED:])))
    return folder


def stamp_of(home: Home, directory: Path) -> list[int | None]:
    """Changes with the settings, with the remote, and when another checkout takes the folder."""
    marks = (folder / ".git" for folder in (directory, *directory.parents))
    git = next((mark for mark in marks if mark.exists()), directory / ".git")
    files = (home.config, git / "config" if git.is_dir() else git)
    return [file.stat().st_mtime_ns if file.exists() else None for file in files]


def work_out(home: Home, directory: str) -> Folder:
    from rowen.home.settings import read_config
    from rowen.projects import aliased, identify_folder, is_excluded

    settings = read_config(home)
    place = (directory, identify_folder(directory), settings.projects)
    project = None if is_excluded(*place) else aliased(*place)
    return Folder(project, settings.feed.tokens, settings.feed.holdout)
