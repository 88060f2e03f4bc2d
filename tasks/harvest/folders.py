"""The agents' folders, and the files under them."""

import os
import time
from collections.abc import Iterable, Iterator
from functools import partial

from rowen.agents.registry import READERS
from rowen.schemas.harvest import Location

# A transcript that has not changed for this long is of a session that has ended.
IDLE_SECONDS = 3600


def idle_before_ns() -> float:
    return (time.time() - IDLE_SECONDS) * 1e9


def usual_folders() -> list[str]:
    return [os.path.realpath(folder) for reader in READERS for folder in reader.folders()]


def named_roots(paths: Iterable[Location]) -> list[str]:
    return [os.path.realpath(os.path.expanduser(path)) for path in paths]


def files_under(root: str, failures: list[str]) -> Iterator[str]:
    if os.path.isfile(root):
        yield root
        return
    for folder, _, names in os.walk(root, onerror=partial(report, failures)):
        for name in names:
            yield os.path.join(folder, name)


def report(failures: list[str], error: OSError) -> None:
    """Agents delete old transcripts, so one that has vanished is no failure."""
    if not isinstance(error, FileNotFoundError):
        failures.append(f"Cannot read {error.filename}: {error.strerror}.")
