"""The agents whose transcripts Rowen reads, and finding their files."""

import os
from pathlib import Path
from typing import cast

from rowen.agents.adapter import Adapter, FileAdapter, Reader
from rowen.agents.claude import reader as claude
from rowen.agents.codex import reader as codex
from rowen.agents.copilot import reader as copilot
from rowen.agents.cursor import reader as cursor
from rowen.agents.folders import files_under, named_roots, note_unreadable
from rowen.agents.gemini import reader as gemini
from rowen.agents.opencode import reader as opencode
from rowen.agents.pi import reader as pi
from rowen.agents.specstory import reader as specstory
from rowen.agents.streams import opened

__all__ = ["READERS", "Reader", "files_under", "named_roots", "note_unreadable"]

SUFFIXES = (".jsonl", ".json", ".jsonl.zst")
# These sit beside transcripts, and are none.
OTHER_FILES = (".meta.json", "/journal.jsonl", "/history.jsonl", "/session_index.jsonl")
HEAD_BYTES = 4096


# Claude Code is last: its files have no fixed first line, so its test is the loosest.
BUILT_IN: tuple[Reader | Adapter, ...] = (
    opencode,
    codex,
    copilot,
    pi,
    gemini,
    cursor,
    specstory,
    claude,
)
READERS = BUILT_IN


def reader_for(path: str) -> Reader | Adapter | None:
    """The reader of a file. Only one that was renamed or moved is opened to find out."""
    name = "/" + path.lower().replace("\\", "/")
    is_json = name.endswith(SUFFIXES) and not name.endswith(OTHER_FILES)
    for reader in READERS if is_json else own_adapters():
        if reader.claims(path):
            return reader
    if not is_json:
        return None
    head = head_of(path)
    return next((reader for reader in READERS if reader.recognises(path, head)), None)


def may_be_transcript(path: str) -> bool:
    """Whether a file that has no reader is worth a word. Plain JSON is too common for that."""
    name = "/" + path.lower().replace("\\", "/")
    return name.endswith((".jsonl", ".jsonl.zst")) and not name.endswith(OTHER_FILES)


def head_of(path: str) -> bytes:
    try:
        if Path(path).is_file():
            with opened(path) as stream:
                return stream.read(HEAD_BYTES)
    except OSError:
        pass  # Reading the file is what reports this.
    return b""


def reader_named(agent: str) -> Reader | Adapter:
    return next(reader for reader in READERS if agent == reader.AGENT)


def own_adapters() -> list[Adapter]:
    """The agents that do not keep a plain file for each session."""
    return [cast(Adapter, reader) for reader in READERS if hasattr(reader, "read_piece")]


def adapters() -> dict[str, Adapter]:
    """By agent."""
    own = {adapter.AGENT: adapter for adapter in own_adapters()}
    return {one.AGENT: own.get(one.AGENT) or FileAdapter(cast(Reader, one)) for one in READERS}


def usual_folders() -> list[str]:
    return [os.path.realpath(folder) for reader in READERS for folder in reader.folders()]
