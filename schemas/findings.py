"""Candidates, and the findings that they become."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

Class = Literal[
    "correction",
    "instruction",
    "friction",
    "compact-delta",
    "blocked-question",
    "subagent-grind",
    "giving-up",
    "harness-gap",
    "process-win",
    "injection-attempt",
]
LESSON_CLASSES = ("correction", "instruction")
"""What a person teaches. A correction also faults the agent."""
EVERYWHERE = "*"
"""The project of a rule that a person has made hold in every project."""
SUGGESTED = "asked:"
"""Starts the cause of a finding that similarity alone has opened."""
RECORDED = "recorded:"
"""Starts the cause of a person's sentence that an agent recorded. Its title is the bare rule."""
AGENT_WORDED = "worded:"
"""Starts the cause of an agent's own wording of a rule, which only a person can have told."""
Origin = Literal["detector", "model", "similarity"]
Outcome = Literal[
    "new", "stacked", "reopened", "grouped", "win", "waiting", "noise", "unsupported", "leak"
]
Scope = Literal["task", "machine", "project"]
Status = Literal["open", "win", "closed", "misfiled"]
Tier = Literal["automatic", "agent-reviewed", "human-reviewed"]
TIERS: tuple[Tier, ...] = ("automatic", "agent-reviewed", "human-reviewed")
REFUTED = 0.0
"""The confidence of a tool error whose session shows that what it blames works as well."""
QUOTE_LEAD = " and said: “"
"""In a detector's `why`, a person's words follow this."""


class Wording(Struct, frozen=True):
    """What a finding says. All but `why` may be shown to an agent, so none is raw tool output."""

    title: str
    """What goes wrong."""
    why: str
    """Its cause."""
    how_to_apply: str
    """One thing that an agent can do about it."""
    scope: Scope = "project"
    instructive: bool = True
    """False if it is not fit to tell: a slip that the agent mends, or only a guess at a lesson."""


class Candidate(Struct, kw_only=True):
    """One event that may be evidence of something."""

    event_id: str
    session_id: str
    occurred_at: datetime
    class_: Class = field(name="class")
    cause: str
    """The key by which candidates group: equal when one note would prevent both."""
    origin: Origin = "detector"
    quote: str
    wording: Wording
    standing: bool = False
    """A person stated a standing rule or said that this has happened before: once is enough."""
    confidence: float = 1.0
    """From 0 to 1. Orders suggestions, and the candidates that wait for a second session."""
    compact_event_id: str | None = None
    """The latest compaction at or before the event; for a `compact-delta`, the one it is about."""
    related_event_ids: list[str] = []
    """The rejected action, the mending call, or the summary and the turn that shows the harm."""
    outcome: Outcome | None = None
    """None until it has been consolidated."""
    finding_id: str | None = None
    failed_program: str | None = None
    """Set for a tool error whose fix can be a hint. Empty if the tool was not a shell."""
    failed_words: list[str] = []
    """The subcommands of that call, and its arguments at fault."""
    sign_of_fix: str = ""
    """What a command holds if it has the fix already."""


class Finding(Struct, kw_only=True):
    id: str
    project: str
    class_: str = field(name="class")
    """A `Class`, unless the finding was imported with one of its own."""
    cause: str
    wording: Wording
    status: Status
    tier: Tier
    created_at: datetime
    closed_at: datetime | None = None
    status_before_closing: Status | None = None
    reason: str | None = None
    """Why a person last closed, misfiled or promoted it."""
    merged_into: str | None = None
    imported: str | None = None
    """JSON: what an imported record held beyond these fields."""

    def reopen(self) -> None:
        usual: Status = "win" if self.class_ == "process-win" else "open"
        self.status, self.closed_at = self.status_before_closing or usual, None


def occurrence_key(candidate: Candidate) -> str:
    """An event gives one occurrence; a lost instruction gives one for each compaction."""
    if candidate.class_ == "compact-delta":
        return f"{candidate.event_id}@{candidate.compact_event_id}"
    return candidate.event_id
