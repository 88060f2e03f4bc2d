"""The agents whose transcripts Rowen reads."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from rowen.readers import claude
from rowen.readers.source import Source
from rowen.schemas.events import Event


class Reader(Protocol):
    """What a reader's module provides."""

    AGENT: str

    def folders(self) -> list[Path]:
        """Where the agent keeps its transcripts."""

    def claims(self, path: str) -> bool:
        """Whether a file is one of the agent's transcripts, by its path alone."""

    def is_subagent(self, path: str) -> bool:
        """Whether a transcript is a subagent's, and so should be read after its parent's."""

    def read(self, source: Source) -> Iterator[Event]:
        """The events from the source's offset on, neither redacted nor clipped."""


# The first to claim a file reads it.
READERS: tuple[Reader, ...] = (claude,)


def reader_for(path: str) -> Reader | None:
    return next((reader for reader in READERS if reader.claims(path)), None)


def reader_named(agent: str) -> Reader:
    return next(reader for reader in READERS if agent == reader.AGENT)
