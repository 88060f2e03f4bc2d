"""The agents whose transcripts Rowen reads."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from rowen.agents.claude import reader as claude
from rowen.agents.codex import reader as codex
from rowen.agents.gemini import reader as gemini
from rowen.agents.source import Source
from rowen.agents.streams import opened
from rowen.schemas.events import Event

SUFFIXES = (".jsonl", ".json", ".jsonl.zst")
# These sit beside transcripts, and are none.
OTHER_FILES = (".meta.json", "/journal.jsonl", "/history.jsonl", "/session_index.jsonl")
HEAD_BYTES = 4096


class Reader(Protocol):
    """What a reader's module provides."""

    AGENT: str

    def folders(self) -> list[Path]:
        """Where the agent keeps its transcripts."""

    def claims(self, path: str) -> bool:
        """Whether a file is named and placed as the agent keeps its transcripts."""

    def recognises(self, path: str, head: bytes) -> bool:
        """Whether a file that no reader claims is the agent's, by its first bytes."""

    def is_subagent(self, path: str) -> bool:
        """Whether a transcript is a subagent's, and so should be read after its parent's."""

    def read(self, source: Source) -> Iterator[Event]:
        """The events from the source's offset on, neither redacted nor clipped."""


# Claude Code is last: its files have no fixed first line, so it takes any other JSONL.
READERS: tuple[Reader, ...] = (codex, gemini, claude)


def reader_for(path: str) -> Reader | None:
    """The reader of a file. Only one that was renamed or moved is opened to find out."""
    name = "/" + path.lower().replace("\\", "/")
    if not name.endswith(SUFFIXES) or name.endswith(OTHER_FILES):
        return None
    for reader in READERS:
        if reader.claims(path):
            return reader
    head = head_of(path)
    return next((reader for reader in READERS if reader.recognises(path, head)), None)


def head_of(path: str) -> bytes:
    try:
        if Path(path).is_file():
            with opened(path) as stream:
                return stream.read(HEAD_BYTES)
    except OSError:
        pass  # Reading the file is what reports this.
    return b""


def reader_named(agent: str) -> Reader:
    return next(reader for reader in READERS if agent == reader.AGENT)
