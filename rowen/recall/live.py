"""The session that is calling the server. No agent says which, so it is found by its transcript."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress

from rowen.agents.adapter import Adapter
from rowen.agents.registry import adapters, files_under, reader_for, usual_folders
from rowen.agents.signs import own_tool
from rowen.agents.source import Cursor
from rowen.feed.folders import folder_at
from rowen.home import Home
from rowen.schemas.events import Event

# A session and its subagents, and a few others that are open beside it.
MAX_TRANSCRIPTS = 12
COMPARED_LETTERS = 40


class LiveSessions:
    """A project's transcripts that have been written to since some time."""

    def __init__(self, home: Home, project: str, since: float) -> None:
        self.home, self.project, self.since = home, project, since
        self._adapters = adapters()
        self._read: dict[str, tuple[Cursor, list[Event]]] = {}

    def events(self) -> list[list[Event]]:
        """Of each session, the one that was last written to first. They are not redacted."""
        sessions: dict[str, list[Event]] = {}
        for _, (path, adapter) in zip(range(MAX_TRANSCRIPTS), self._transcripts(), strict=False):
            with suppress(OSError):
                if events := self._read_on(path, adapter):
                    sessions.setdefault(events[-1].session_id, []).extend(events)
        return list(sessions.values())

    def _transcripts(self) -> Iterator[tuple[str, Adapter]]:
        recent = []
        for path in (path for root in usual_folders() for path in files_under(root, [])):
            with suppress(OSError):
                if (modified := os.stat(path).st_mtime) >= self.since:
                    recent.append((modified, path))
        for _, path in sorted(recent, reverse=True):
            if reader := reader_for(path):
                adapter = self._adapters[reader.AGENT]
                if path in self._read or self._is_of_project(path, adapter):
                    yield path, adapter

    def _is_of_project(self, path: str, adapter: Adapter) -> bool:
        with suppress(OSError):
            _, directory = adapter.first_session(path) or (None, "")
            return bool(directory) and folder_at(self.home, directory).project == self.project
        return False

    def _read_on(self, path: str, adapter: Adapter) -> list[Event]:
        cursor, events = self._read.get(path, (Cursor(), []))
        while True:
            piece = adapter.read_piece(path, cursor)
            cursor, events = piece.cursor, [*([] if piece.is_replaced else events), *piece.events]
            if not piece.has_more:
                self._read[path] = cursor, events
                return events


def calling_session(sessions: LiveSessions, quote: str, wait_seconds: float) -> list[Event]:
    """The session that is waiting for `record` with this quote, else the one last written to.

    A transcript lags behind its session, and some agents write a call only once it is answered.
    """
    deadline = time.monotonic() + wait_seconds
    while True:
        found = sessions.events()
        if caller := next((events for events in found if _is_recording(events, quote)), None):
            return caller
        if time.monotonic() >= deadline:
            return found[0] if found else []
        time.sleep(0.2)


def _is_recording(events: list[Event], quote: str) -> bool:
    """Whether a thread has made the call since it last replied."""
    wanted, replied = _letters(quote)[:COMPARED_LETTERS], set()
    for event in reversed(events):
        if event.kind == "reply":
            replied.add(event.subagent_id)
        elif event.kind == "tool_call" and event.subagent_id not in replied:
            is_record = "record" in (event.tool, own_tool(event.tool or "", event.text))
            if is_record and wanted in _letters(event.text):
                return True
    return False


def _letters(text: str) -> str:
    """The same for a text and for its form in JSON or a script."""
    return re.sub(r"\\+[nrt]?|\W", "", text)
