"""What an audit reports."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

Kind = Literal["contradicted", "failing", "restated", "dead-path"]


class Evidence(Struct):
    """Words or a call of a session, or a commit."""

    occurred_at: datetime
    text: str
    session_id: str | None = None
    event_id: str | None = None
    finding_id: str | None = None
    commit: str | None = None


class Remark(Struct):
    kind: Kind
    problem: str
    next_step: str
    evidence: Sequence[Evidence]
    """Newest first."""


class FaultyRule(Struct):
    file: str
    line: int
    text: str
    written_at: datetime
    remarks: list[Remark]


class Audit(Struct):
    project: str
    folder: str | None
    """None if the project's folder is not on this machine."""
    files: list[str]
    sessions: int
    rules: list[FaultyRule]
    """Only those with something wrong."""
