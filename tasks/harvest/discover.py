"""Finding the transcripts that have unread bytes. Runs on every harvest, so it stays light."""

import os
from collections.abc import Collection, Mapping, Sequence
from itertools import count

from msgspec import Struct

from rowen.agents import questions
from rowen.agents.claude import reader as claude
from rowen.agents.registry import reader_for, reader_named
from rowen.errors import RowenError
from rowen.register.transcripts import Transcript
from rowen.tasks.harvest.folders import files_under, report, usual_folders


class Unread(Struct):
    transcript: Transcript
    size_bytes: int
    modified_ns: int

    @property
    def unread_bytes(self) -> int:
        return max(0, self.size_bytes - self.transcript.read_bytes)


def is_within(path: str, roots: Sequence[str]) -> bool:
    return any(path == root or path.startswith(os.path.join(root, "")) for root in roots)


def find_transcripts(
    roots: Sequence[str], known: Mapping[str, Transcript], failures: list[str]
) -> dict[str, str]:
    """The agent of each transcript under `roots`, by path. Unlistable folders go in `failures`."""
    found = {}
    for root in roots:
        for path in files_under(root, failures):
            if os.path.basename(path) == questions.LOG_NAME:
                # Only a harvest that names the goal harness's log takes it in.
                if path == root:
                    found[path] = claude.AGENT
            elif path in known:
                found[path] = known[path].agent
            elif reader := reader_for(path):
                if path.encode(errors="replace").decode() == path:
                    found[path] = reader.AGENT
                else:
                    failures.append(f"Cannot read {path!a}: its name is not UTF-8. Rename it.")
    return found


def require_transcripts(named_roots: Sequence[str], paths: Collection[str]) -> None:
    """`paths` are the transcripts on disk and those that the register has events from."""
    for root in named_roots:
        if not any(is_within(path, [root]) for path in paths):
            problem = "holds no transcript" if os.path.exists(root) else "does not exist"
            raise RowenError(f"{root} {problem}. Name a transcript, or a folder above some.")
    if not paths:
        looked = ", ".join(usual_folders())
        raise RowenError(f"Found no transcripts in {looked}. Name a folder, or try `rowen demo`.")


def find_unread(
    found: Mapping[str, str], known: Mapping[str, Transcript], failures: list[str]
) -> list[Unread]:
    """The transcripts that have changed, in the order in which to read them."""
    new_ids = count(max((transcript.transcript_id for transcript in known.values()), default=0) + 1)
    unread = []
    for path in sorted(found, key=lambda path: (reader_named(found[path]).is_subagent(path), path)):
        try:
            status = os.stat(path)
        except OSError as error:
            report(failures, error)
            continue
        transcript = known.get(path) or Transcript(next(new_ids), path, found[path])
        if (status.st_size, status.st_mtime_ns) != (transcript.size_bytes, transcript.modified_ns):
            unread.append(Unread(transcript, status.st_size, status.st_mtime_ns))
    return unread
