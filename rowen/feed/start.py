"""The session-start hook. It reads files that a harvest exported, and never the register."""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rowen.agents.claude.hook import Session
from rowen.feed import sightings, text
from rowen.home import Home
from rowen.home.cadence import overdue_warning

MAX_FOLDERS_CACHED = 200


def context_for(home: Home, session: Session) -> str:
    """What the agent is told; empty if there is nothing to tell."""
    sections = [overdue_warning(home)]
    if home.path.exists():
        folder = _cached_folder(home, session.first_directory)
        if folder.project is None:
            return ""
        if session.id and folder.identity != session.first_directory:
            sightings.note(home, session.id, session.first_directory, folder.identity)
        lines = text.lines_that_fit(text.exported_advice(home, folder.project), folder.tokens)
        is_told = not is_held_out(session.id, folder.holdout)
        if lines and session.id:
            _log_delivery(home, session, lines, is_told, folder.holdout)
        told = set(lines.values()) if is_told else set()
        dropped = [
            one for one in dropped_decisions(home, session, folder.project) if one not in told
        ]
        sections[:0] = [
            text.section(text.ADVICE_HEADING, lines if is_told else {}),
            text.section(text.DROPPED_HEADING, text.dropped_lines(dropped, folder.tokens)),
        ]
    return "\n\n".join(filter(None, sections))


def is_held_out(session_id: str, holdout: float) -> bool:
    """Decided by the id's hash, so a compacted or resumed session gets the same answer."""
    if not (holdout and session_id):
        return False
    import hashlib

    return int.from_bytes(hashlib.sha256(session_id.encode()).digest()[:4]) < holdout * 2**32


def dropped_decisions(home: Home, session: Session, project: str) -> list[str]:
    if session.source != "compact" or not home.dropped_decisions.exists():
        return []
    return list(
        json.loads(home.dropped_decisions.read_bytes()).get(project, {}).get(session.id, [])
    )


def _log_delivery(
    home: Home, session: Session, finding_ids: Iterable[str], told: bool, holdout: float
) -> None:
    """One file per delivery, so that hooks and harvests need no lock."""
    record = {
        "session_id": session.id,
        "finding_ids": list(finding_ids),
        "at": time.time(),
        "source": session.source,
        "told": told,
        "holdout": holdout,
    }
    draft = home.deliveries / f"{time.time_ns()}-{os.getpid()}.tmp"
    # On a full disk the agent is still told.
    with suppress(OSError):
        home.deliveries.mkdir(exist_ok=True)
        draft.write_text(json.dumps(record), encoding="ascii")
        draft.replace(draft.with_suffix(".json"))


class Folder:
    """Not a dataclass, whose import alone would take a quarter of the hook's time."""

    def __init__(self, project: str | None, identity: str, tokens: int, holdout: float) -> None:
        self.project = project
        """None if the folder is excluded."""
        self.identity = identity
        self.tokens = tokens
        self.holdout = holdout


def _cached_folder(home: Home, directory: str) -> Folder:
    """A folder's project and settings, cached because finding them is slower than the hook."""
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
    project = None if is_excluded(*place) else aliased(*place, load_joins(home))
    return Folder(project, identity, settings.feed.tokens, settings.feed.holdout)
