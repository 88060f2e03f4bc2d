"""A folder's project and settings, cached because finding them is slower than a hook."""

import json
from contextlib import suppress
from pathlib import Path

from rowen.home import Home

MAX_FOLDERS_CACHED = 200


class Folder:
    """Not a dataclass, whose import alone would take a quarter of the hook's time."""

    def __init__(self, project: str, identity: str, tokens: int, holdout: float) -> None:
        self.project = project
        """Empty if the folder is excluded."""
        self.identity = identity
        self.tokens = tokens
        self.holdout = holdout

    def holds_out(self, session_id: str) -> bool:
        return is_held_out(session_id, self.holdout)


def is_held_out(session_id: str, holdout: float) -> bool:
    """Decided by the id's hash, so a compacted or resumed session gets the same answer."""
    if not (holdout and session_id):
        return False
    import hashlib

    return int.from_bytes(hashlib.sha256(session_id.encode()).digest()[:4]) < holdout * 2**32


def folder_at(home: Home, directory: str) -> Folder:
    path, stamp = home.folders, _folder_stamp(home, Path(directory))
    cached = {}
    with suppress(OSError, ValueError):
        cached = json.loads(path.read_bytes())
    if (entry := cached.pop(directory, None)) and entry["stamp"] == stamp:
        return Folder(**entry["folder"])

    from rowen.files import write_atomically

    folder = _inspect_folder(home, directory)
    cached[directory] = {"stamp": stamp, "folder": vars(folder)}
    with suppress(OSError):
        write_atomically(path, json.dumps(dict(list(cached.items())[-MAX_FOLDERS_CACHED:])))
    return folder


def _folder_stamp(home: Home, directory: Path) -> list[int | None]:
    """Changes with the settings, the joins, the remote, and the checkout that has the folder."""
    marks = (folder / ".git" for folder in (directory, *directory.parents))
    git = next((mark for mark in marks if mark.exists()), directory / ".git")
    files = (home.config, home.joins, git / "config" if git.is_dir() else git)
    return [file.stat().st_mtime_ns if file.exists() else None for file in files]


def _inspect_folder(home: Home, directory: str) -> Folder:
    from rowen.home.settings import read_config
    from rowen.projects import aliased, identify_folder, is_excluded
    from rowen.projects.joins import load_joins

    settings = read_config(home)
    identity = identify_folder(directory)
    place = (directory, identity, settings.projects)
    project = "" if is_excluded(*place) else aliased(*place, load_joins(home))
    return Folder(project, identity, settings.feed.tokens, settings.feed.holdout)
