"""What the hooks remember of a session, and the records that they leave for a harvest.

A session's files are shared by its subagents, and only ever appended to, so hooks need no lock.
"""

import json
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from rowen.feed.quick import state_file
from rowen.home import Home

TYPE_CHECKING = False  # A hook has no time to import `typing`.
if TYPE_CHECKING:
    from typing import Any

KEPT_DAYS = 30


class SessionState:
    """Lists of JSON values, each in a file of its own.

    `marks` has what guards have seen, `rules` what the person stated, `hints` those given, `unsaid`
    the reminders that wait for a call's end, and `sent-back` an entry if the last stop was refused.
    """

    def __init__(self, home: Home, session_id: str) -> None:
        self.home = home
        self.session_id = session_id

    def read(self, name: str) -> "list[Any]":
        return _values(self._file(name))

    def add(self, name: str, values: Iterable[object]) -> bool:
        """False if they could not be kept. Whatever is meant to be said once is then not said."""
        # The line break comes first, so that a line cut short by a full disk spoils no other.
        data = "".join(f"\n{json.dumps(value)}" for value in values).encode()
        if not (data and self.session_id):
            return not data
        try:
            self.home.hook_state.mkdir(parents=True, exist_ok=True)
            with self._file(name).open("a+b", buffering=0) as file:
                return file.write(data) == len(data)
        except OSError:
            return False

    def take(self, name: str) -> "list[Any]":
        """Read a list and empty it. Of two hooks that run at once, only one gets it."""
        taken = self._file(f"{name}-{os.getpid()}")
        try:
            self._file(name).replace(taken)
        except OSError:
            return []
        values = _values(taken)
        taken.unlink()
        return values

    def rules(self, project: str) -> list[str]:
        """The rules that the person has stated, oldest first."""
        return [rule["line"] for rule in self.read("rules") if rule["project"] == project]

    def _file(self, name: str) -> Path:
        return Path(state_file(str(self.home.path), self.session_id, name))


def _values(path: Path) -> "list[Any]":
    values = []
    with suppress(OSError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):
                values.append(json.loads(line))
    return values


def prune(home: Home) -> None:
    for path in home.hook_state.glob("*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - KEPT_DAYS * 86400:
                path.unlink()


def log_record(folder: Path, record: Mapping[str, object]) -> None:
    """One file for each record, so that hooks and harvests need no lock."""
    draft = folder / f"{time.time_ns()}-{os.getpid()}.tmp"
    # On a full disk the agent is still told.
    with suppress(OSError):
        folder.mkdir(exist_ok=True)
        draft.write_text(json.dumps(record), encoding="ascii")
        draft.replace(draft.with_suffix(".json"))
