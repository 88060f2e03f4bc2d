"""Knowing that a harvest has nothing to do without opening the register, whose import is slow.

A run that leaves no work behind notes a digest of all that could make more. The note is only a
shortcut: without it, or on any difference, the register decides.
"""

import hashlib
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress

import msgspec
from msgspec import Struct

from rowen.agents.folders import built_in_folders, files_under, named_roots
from rowen.feed.team import has_team_file
from rowen.files.versions import SHARED_SOURCES, redaction_version, source_version
from rowen.findings.rule_files import rule_files
from rowen.home import Home
from rowen.home.settings import NO_MODEL, load_settings
from rowen.schemas import MIGRATIONS
from rowen.schemas.harvest import Options, Summary
from rowen.team import RULES_FILE, root_of

# A transcript that has not changed for this long is of a session that has ended.
ENDED_AFTER_SECONDS = 3600
DETECTOR_SOURCES = (
    "agents/signs.py",
    "data/detectors/*",
    "feed/hints.py",
    "schemas/lineage.py",
    "tasks/harvest/check.py",
    "tasks/harvest/detectors/*.py",
    "privacy/leaks.py",
    "text/*.py",
)
# More than any reader's version covers, so that none has to be imported and asked.
READER_SOURCES = ("agents/*.py", "agents/*/*.py", *SHARED_SOURCES)


def ended_before_ns() -> float:
    return (time.time() - ENDED_AFTER_SECONDS) * 1e9


def detector_version() -> str:
    return source_version(*DETECTOR_SOURCES)


class Note(Struct):
    digest: str
    directories: list[str]
    """Where a change of the rule files would change the advice."""
    histories: list[str] = []
    """Where the known projects would have SpecStory's files."""


class IdleShortcut:
    def __init__(self, options: Options) -> None:
        """Looks at the transcripts now, so that what is appended during a run counts as new."""
        self.home = Home(options.home)
        self.path = self.home.feed / "idle.json"
        settings = load_settings(self.home, options.model, options.budget, options.strong_model)
        self.model = None if settings.models.fast == NO_MODEL else settings.models.fast
        roots = named_roots(options.paths)
        failures: list[str] = []
        self.last = Note("", [])
        with suppress(OSError, msgspec.DecodeError):
            self.last = msgspec.json.decode(self.path.read_bytes(), type=Note)
        folders = roots or [*built_in_folders(), *real_folders(self.last.histories)]
        files = stamps(path for root in folders for path in files_under(root, failures))
        # A store's new rows are in its log alone. Reading may leave an empty log: no change.
        logs = [log for log in stamps(f"{root}-wal" for root in folders) if log[1] > 0]
        # A compaction is due for the model once its session has been idle for long enough.
        ended_ns = ended_before_ns()
        idle = sum(at_ns < ended_ns for _, _, at_ns in files + logs) if self.model else 0
        versions = [detector_version(), source_version(*READER_SOURCES), redaction_version()]
        self.inputs = ascii((settings, roots, files, logs, failures, idle, versions))

    def summary(self) -> Summary | None:
        """That of a run with nothing to do; None if there may be something."""
        with suppress(OSError):
            if self.last.digest == self.digest(self.last.directories) and not self.home.has_logs():
                return Summary(model=self.model)
        return None

    def note(self, directories: list[str], histories: list[str]) -> None:
        from rowen.files import write_atomically

        content = msgspec.json.encode(Note(self.digest(directories), directories, histories))
        write_atomically(self.path, content)

    def digest(self, directories: list[str]) -> str:
        home = self.home
        files = (
            MIGRATIONS,
            home.register,
            home.active_issues,
            home.advice,
            home.guards,
            home.hints,
            *rule_files(directories),
            *(root_of(one) / RULES_FILE for one in directories if has_team_file(one)),
        )
        return hashlib.sha256(f"{self.inputs}{stamps(map(str, files))!a}".encode()).hexdigest()


def real_folders(paths: Iterable[str]) -> list[str]:
    """Those that exist. A link that came with a clone could lead anywhere."""
    return [path for path in paths if os.path.isdir(path) and os.path.realpath(path) == path]


def has_shortcut(options: Options) -> bool:
    """Whether a run's work follows from the files alone."""
    # A program that has added a reader has imported the registry. Only it knows what to look for.
    registry = sys.modules.get("rowen.agents.registry")
    if registry and registry.READERS is not registry.BUILT_IN:
        return False
    return not (options.since or options.project or options.managed or options.dry_run)


def stamps(paths: Iterable[str]) -> list[tuple[str, int, int]]:
    """Each file's path, size and time of change."""
    found = []
    for path in paths:
        try:
            status = os.stat(path)
            found.append((path, status.st_size, status.st_mtime_ns))
        except OSError:
            found.append((path, -1, 0))
    return found
