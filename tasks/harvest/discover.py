"""Finding the transcripts that have unread bytes. Runs on every harvest, so it stays light."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path

from msgspec import Struct

from rowen.errors import RowenError
from rowen.readers.agents import READERS, reader_for, reader_named
from rowen.register.transcripts import Transcript


class Unread(Struct):
    transcript: Transcript
    size_bytes: int
    modified_ns: int

    @property
    def unread_bytes(self) -> int:
        return max(0, self.size_bytes - self.transcript.read_bytes)


def usual_folders() -> list[Path]:
    return [folder for reader in READERS for folder in reader.folders()]


def is_within(path: str, roots: Sequence[str]) -> bool:
    return any(path == root or path.startswith(os.path.join(root, "")) for root in roots)


def find_unread(
    roots: Sequence[str], known: Mapping[str, Transcript], failures: list[str]
) -> list[Unread]:
    """The transcripts that changed under `roots`, or in the agents' usual folders, in order.

    What cannot be looked at is added to `failures`.
    """
    found = {}
    for root in roots or [os.path.realpath(folder) for folder in usual_folders()]:
        claimed = {
            path: reader.AGENT
            for path in files_under(root, failures)
            if (reader := reader_for(path))
        }
        if roots and not claimed and not any(is_within(path, [root]) for path in known):
            problem = "holds no transcript" if os.path.exists(root) else "does not exist"
            raise RowenError(f"{root} {problem}. Name a transcript, or a folder above some.")
        found.update(claimed)
    if not found and not known and not failures:
        looked = ", ".join(map(str, usual_folders()))
        raise RowenError(f"Found no transcripts in {looked}. Name a folder, or try `rowen demo`.")

    new_ids = count(max((transcript.transcript_id for transcript in known.values()), default=0) + 1)
    unread = []
    for path in sorted(found, key=lambda path: (reader_named(found[path]).is_subagent(path), path)):
        try:
            status = os.stat(path)
        except FileNotFoundError:
            continue
        transcript = known.get(path) or Transcript(next(new_ids), path, found[path])
        if (status.st_size, status.st_mtime_ns) != (transcript.size_bytes, transcript.modified_ns):
            unread.append(Unread(transcript, status.st_size, status.st_mtime_ns))
    return unread


def files_under(root: str, failures: list[str]) -> Iterator[str]:
    def report(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            failures.append(f"Cannot look in {error.filename}: {error.strerror}.")

    if os.path.isfile(root):
        yield root
        return
    for folder, _, names in os.walk(root, onerror=report):
        for name in names:
            yield os.path.join(folder, name)
