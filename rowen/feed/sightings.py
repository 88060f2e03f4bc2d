"""The repository that the hook saw at a session's start. Its folder may be gone by the harvest."""

import json
import time
from contextlib import suppress
from pathlib import Path

from rowen.home import Home

KEPT_DAYS = 90


def note(home: Home, session_id: str, directory: str, identity: str) -> None:
    """The first sighting stands, as a session's first folder does."""
    with suppress(OSError):
        home.sightings.mkdir(parents=True, exist_ok=True)
        with _file(home, session_id).open("x", encoding="ascii") as file:
            json.dump({directory: identity}, file)


def seen_identity(home: Home, session_id: str, directory: str) -> str | None:
    with suppress(OSError, ValueError, KeyError):
        return str(json.loads(_file(home, session_id).read_bytes())[directory])
    return None


def prune(home: Home) -> None:
    for path in home.sightings.glob("*.json"):
        if path.stat().st_mtime < time.time() - KEPT_DAYS * 86400:
            path.unlink()


def _file(home: Home, session_id: str) -> Path:
    return home.sightings / f"{''.join(filter(str.isalnum, session_id))}.json"
