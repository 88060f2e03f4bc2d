"""The history as a person reads it. Field names are the keys of `--json`."""

from datetime import datetime
from typing import Literal

from msgspec import Struct


class Found(Struct):
    """What an id names."""

    kind: Literal["finding", "event", "session"]
    id: str
    project: str


class Turn(Struct):
    """An event of a thread, which is a session's own events or one subagent's. Never thinking."""

    kind: str
    tool: str | None
    text: str
    event_id: str = ""
    occurred_at: datetime | None = None
    offset: int = 0
    """How many turns of its thread come before it."""
    form: str | None = None
    call_id: str | None = None
    call: str | None = None
    """For a result, an error or a rejection: the text of the call that it answers."""
    directory: str | None = None
    """For a call: its working directory."""
    dropped: list[str] = []
    """For a compaction: the person's instructions that its summary left out."""
    is_taken_back: bool = False
    """For a prompt: whether the person rewound it, or sent it again."""


class Scene(Struct):
    """A quote among the turns around it. An imported occurrence has no turns.

    The turns are in order, and their offsets show where some were passed over.
    """

    session_id: str | None
    occurred_at: datetime | None
    quote: str | None
    before: list[Turn] = []
    after: list[Turn] = []
    turn: Turn | None = None
    """The one that is quoted."""
    subagent_id: str | None = None


class Subagent(Struct):
    subagent_id: str
    started_at: datetime
    turns: int


class Conversation(Struct):
    """A page of one thread."""

    session_id: str
    project: str
    agent: str
    started_at: datetime
    ended_at: datetime
    related_sessions: list[str]
    """The others of its lineage, oldest first: those that it resumes or forks, or that do so."""
    subagent_id: str | None = None
    subagents: list[Subagent] = []
    total: int = 0
    """How many turns the whole thread has."""
    offset: int = 0
    next_offset: int | None = None
    turns: list[Turn] = []
