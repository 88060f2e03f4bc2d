"""Knowing that a harvest has nothing to do without opening the register, whose import is slow.

A run that leaves no work behind notes a digest of all that could make more. The note is only a
shortcut: without it, or on any difference, the register decides.
"""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress

import msgspec
from msgspec import Struct

from rowen.findings.written_rules import rule_files
from rowen.home import Home
from rowen.home.settings import NO_MODEL, load_settings
from rowen.schemas import MIGRATIONS
from rowen.schemas.harvest import Options, Summary
from rowen.tasks.harvest.folders import files_under, idle_before_ns, named_roots, usual_folders


class Note(Struct):
    digest: str
    directories: list[str]
    """Where a change of the rule files would change the active issues."""


class Lull:
    def __init__(self, options: Options) -> None:
        """Looks at the transcripts now, so that what is appended during a run counts as new."""
        self.home = Home(options.home)
        self.path = self.home.feed / "lull.json"
        settings = load_settings(self.home, options.model, options.budget)
        self.model = None if settings.models.fast == NO_MODEL else settings.models.fast
        roots = named_roots(options.paths)
        failures: list[str] = []
        files = states_of(
            path for root in roots or usual_folders() for path in files_under(root, failures)
        )
        # A compaction is due for the model once its session has been idle for long enough.
        idle_ns = idle_before_ns()
        idle = sum(modified_ns < idle_ns for *_, modified_ns in files) if self.model else 0
        self.inputs = ascii((settings, roots, files, failures, idle))

    def summary(self) -> Summary | None:
        """That of a run with nothing to do; None if there may be something."""
        with suppress(OSError, msgspec.DecodeError):
            note = msgspec.json.decode(self.path.read_bytes(), type=Note)
            if note.digest == self.digest(note.directories) and not self.home.delivery_logs():
                return Summary(model=self.model)
        return None

    def note(self, directories: list[str]) -> None:
        from rowen.files import write_atomically

        content = msgspec.json.encode(Note(self.digest(directories), directories))
        write_atomically(self.path, content)

    def digest(self, directories: list[str]) -> str:
        files = (MIGRATIONS, self.home.register, self.home.active_issues, *rule_files(directories))
        return hashlib.sha256(f"{self.inputs}{states_of(map(str, files))!a}".encode()).hexdigest()


def can_rest(options: Options) -> bool:
    """Whether a run's work follows from the files alone."""
    return not (options.since or options.project or options.managed or options.dry_run)


def states_of(paths: Iterable[str]) -> list[tuple[str, int, int]]:
    states = []
    for path in paths:
        try:
            status = os.stat(path)
            states.append((path, status.st_size, status.st_mtime_ns))
        except OSError:
            states.append((path, -1, 0))
    return states
