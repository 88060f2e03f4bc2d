"""Reading a project's stored sessions back, for a backtest."""

import heapq
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from operator import attrgetter

from msgspec import Struct

from rowen.register.store import Connection


class Step(Struct, gc=False):
    """An event, with what a replay needs of it."""

    session_id: str
    transcript_id: int
    event_id: str
    kind: str
    form: str | None
    occurred_at: datetime
    subagent_id: str | None
    tool: str | None
    action: str | None
    text: str
    calls: str | None
    directory: str | None
    branch: str | None

    @property
    def lacks_details(self) -> bool:
        """Whether it is an edit that was stored before Rowen kept what edits add."""
        is_edit = self.kind == "tool_call" and self.action in ("edit", "write")
        return is_edit and not (self.calls or self.directory)


class Session(Struct):
    session_id: str
    lineage_id: str
    directory: str
    started_at: datetime
    steps: list[Step]
    """In order, its subagents' among its own."""


class Telling(Struct):
    """An occurrence of a finding."""

    session_id: str
    lineage_id: str
    event_id: str | None
    occurred_at: datetime


def load_sessions(db: Connection, project: str) -> Iterator[Session]:
    """A project's sessions, one at a time; all projects' for `*`. Keeps the connection busy."""
    sessions = db.execute(
        """SELECT session_id, lineage_id, directory, started_at FROM sessions
           WHERE ? IN (project, '*')""",
        [project],
    )
    known = {row[0]: row for row in sessions.fetchall()}
    for session_id, steps in groupby(_steps(db, project), attrgetter("session_id")):
        # Times can step backwards, so within a transcript the file's order is kept.
        threads = [list(thread) for _, thread in groupby(steps, attrgetter("transcript_id"))]
        in_order = list(heapq.merge(*threads, key=attrgetter("occurred_at")))
        _, lineage_id, directory, started_at = known[session_id]
        yield Session(session_id, lineage_id, directory, started_at, in_order)


def _steps(db: Connection, project: str) -> Iterator[Step]:
    result = db.execute(
        """SELECT session_id, transcript_id, entry_id || ':' || block, kind, form, occurred_at,
                  subagent_id, tool, action,
                  if(kind IN ('prompt', 'reply', 'tool_call'), text, ''), calls, directory, branch
           FROM stored_events
           WHERE session_id IN (SELECT session_id FROM sessions WHERE ? IN (project, '*'))
           ORDER BY session_id, transcript_id, position""",
        [project],
    )
    while rows := result.fetchmany(2048):
        yield from (Step(*row) for row in rows)


def load_tellings(db: Connection, finding_id: str) -> list[Telling]:
    """The first occurrence in each lineage, oldest first."""
    rows = db.execute(
        """SELECT session_id, lineage_id, event_id, occurred_at FROM occurrences
           WHERE finding_id = ? AND session_id IS NOT NULL AND occurred_at IS NOT NULL
           QUALIFY row_number() OVER (PARTITION BY lineage_id ORDER BY occurred_at, event_id) = 1
           ORDER BY occurred_at, event_id""",
        [finding_id],
    )
    return [Telling(*row) for row in rows.fetchall()]
