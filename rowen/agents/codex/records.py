"""The parts of Codex's rollout records that Rowen reads. The rest is never decoded."""

from datetime import datetime
from typing import Any

from msgspec import Struct


class Item(Struct, gc=False):
    """A finished step of a turn, as paginated rollouts record it."""

    type: str = ""
    id: str | None = None
    content: Any = None
    command: Any = None
    source: Any = None
    exit_code: Any = None
    aggregated_output: Any = None


class KeptMessage(Struct, gc=False):
    content: Any = None


class Payload(Struct, gc=False):
    type: str | None = None
    turn_id: str | None = None
    # The session:
    id: str | None = None
    session_id: Any = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    subagent_history_start_ordinal: int | None = None
    history_mode: Any = None
    git: Any = None
    source: Any = None
    thread_source: Any = None
    cwd: Any = None
    # Words:
    role: Any = None
    author: Any = None
    message: Any = None
    content: Any = None
    summary: Any = None
    reason: Any = None
    num_turns: int | None = None
    replacement_history: list[KeptMessage] | None = None
    # Tools:
    call_id: str | None = None
    name: Any = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    item: Item | None = None


class Record(Struct, gc=False):
    type: str
    payload: Payload
    timestamp: datetime | None = None
    ordinal: int | None = None
