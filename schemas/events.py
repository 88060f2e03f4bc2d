"""Events: what happened in a transcript, in words that no one agent owns."""

from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

Kind = Literal[
    "prompt",  # words that a person typed
    "notice",  # text in a person's place that nobody typed
    "reply",
    "thinking",
    "tool_call",
    "tool_result",
    "tool_error",
    "rejection",
    "interruption",
    "compaction",
    "blocked_question",
]
Action = Literal["shell", "read", "edit", "write", "search", "web", "delegate", "ask", "plan"]
Form = Literal[
    # A prompt that was not simply typed at the agent's turn's end:
    "queued",  # typed while the agent was working
    "feedback",  # typed while rejecting a call
    "answer",  # typed in answer to the agent's question
    "command",  # a slash command, with its arguments
    "imported",  # a copy of a turn in another agent's transcript
    # What a notice is:
    "script",  # the prompt of a run that a program started
    "message",  # from another agent, a monitor, a timer or a hook
    "handover",  # an approved plan, written by the agent, that opens a session
    "rewind",  # earlier turns are taken back, or sent again
    # Why a tool result's text was kept:
    "diagnostic",  # a shell complained, though the command exited 0
    "report",  # a subagent's final report
    "instruction",  # it reads like an order to the agent
    # A tool error that is no failure of its own:
    "collateral",
]
# Before the id of a session in SpecStory's copy, so that no such file can add to the original.
COPY_PREFIX = "specstory-"


class Detail(Struct, omit_defaults=True):
    """What only compactions, subagent reports and rewinds have."""

    preserved: list[str] = []
    """Entries that survive the compaction, whatever its summary says."""
    subagent_id: str | None = None
    tool_calls: int | None = None
    tokens: int | None = None
    taken_back: list[str] = []
    """The entries whose prompts teach nothing more."""


class StoredCall(Struct, array_like=True, omit_defaults=True, gc=False):
    """One thing that a call does, as guards see it."""

    kind: str
    subject: str = ""
    """A path, a name or a shell line. It is empty where it is the event's text."""
    text: str = ""
    """What an edit adds, or what a skill is asked."""


class Event(Struct, gc=False):
    """The fields are in the order of the columns of `stored_events`."""

    entry_id: str
    """The transcript's own id for the entry. One entry can give several events."""
    block: int
    session_id: str
    kind: Kind
    occurred_at: datetime
    text: str
    byte_offset: int
    subagent_id: str | None = None
    tool: str | None = None
    action: Action | None = None
    """What the tool does, whatever its agent calls it."""
    form: Form | None = None
    call_id: str | None = None
    """For a result, an error or a rejection: the event id of the call."""
    compact_event_id: str | None = None
    """For a compaction: `<session_id>:<byte offset of its boundary>`."""
    detail: str | None = None
    """A `Detail`, as JSON."""
    calls: str | None = None
    """For a call that does more than its text says: a list of `StoredCall`, as JSON."""
    directory: str | None = None
    """For a call: its working directory."""
    branch: str | None = None
    """For a call: the git branch, if the transcript records one."""

    @property
    def event_id(self) -> str:
        return f"{self.entry_id}:{self.block}"

    @property
    def details(self) -> Detail:
        return msgspec.json.decode(self.detail or "{}", type=Detail)


def as_detail(detail: Detail) -> str:
    return msgspec.json.encode(detail).decode()


def as_calls(calls: list[StoredCall]) -> str | None:
    return msgspec.json.encode(calls).decode() if calls else None


class StoredEvent(Event, kw_only=True, gc=False):
    transcript_id: int
    position: int
    """Counts a transcript's stored events from 0. Progress is recorded in these."""
