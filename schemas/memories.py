"""Memories: their vocabulary, the record of each attempt to write one, and a run's report."""

from typing import Any, Literal

from msgspec import Struct, field

from rowen.schemas.runs import Value

Type = Literal["principle", "semantic", "procedural", "episodic", "reflective"]
Category = Literal["technical", "functional", "project"]
Importance = Literal["critical", "high", "medium", "low"]
Outcome = Literal["success", "failure", "partial"]
StoreName = Literal["platform", "embedded"]
Payload = dict[str, Any]

AGENT_ID = "executive"
SCHEMA_VERSION = "1.0.0"
ENVIRONMENTS = ("test", "dev", "prod")
ACTORS = ("executive", "worker", "human")
WORKER_VENDORS = ("claude", "codex", "kimi", "kimi-cli", "kimi-wire")

# The first three end an event in mem0. The others are Rowen's own.
SUCCEEDED, FAILED, CANCELLED = "SUCCEEDED", "FAILED", "CANCELLED"
TIMEOUT, ERROR, UNKNOWN, DUPLICATE = "TIMEOUT", "ERROR", "UNKNOWN", "DUPLICATE"


class Trigger(Struct, frozen=True):
    """An occasion for remembering."""

    actor: str
    run_prefix: str
    fewest: int
    most: int | None
    """The top of the soft budget; None where the operator decides."""


TRIGGERS = {
    "post-run": Trigger("worker", "", 1, 3),
    "failure-diagnosis": Trigger("worker", "fail-", 0, 2),
    "post-retro": Trigger("human", "retro-", 2, 8),
    "spec-merge": Trigger("human", "spec-", 3, 10),
    "manual-harvest": Trigger("human", "manual-", 0, None),
    "practice-loop": Trigger("executive", "practice-", 0, 1),
}
DEFAULT_TRIGGER = "manual-harvest"


class Draft(Struct):
    """A memory on its way to being written."""

    payload: Any
    """Any JSON value until it has been validated, and a `Payload` from then on."""
    aliases: list[str] = []
    """What identifies the fact besides its text, such as the finding that it came from."""


class ReviewedFinding(Struct, frozen=True):
    id: str
    project: str
    class_name: str
    title: str
    why: str
    how_to_apply: str
    status: str
    sessions: int


class Rejection(Struct):
    text: str
    reason: str


class Batch(Value, frozen=True, kw_only=True):
    """The memories from one input: an artifact, JSON payloads or the register."""

    drafts: list[Draft] = field(default_factory=list)
    source: str | None = None
    trigger: str | None = None
    rejected: list[Rejection] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Problem(Struct):
    """A rule that a payload breaks."""

    index: int
    field: str
    reason: str


class Answer(Struct, frozen=True):
    """What a store has said about one write so far."""

    status: str
    event_id: str | None = None
    memory_id: str | None = None
    body: Any = None
    error: str | None = None
    in_doubt: bool = False
    """The memory may have been stored, though nothing confirms it."""


class Attempt(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    """One line of the ledger."""

    ts: str
    ok: bool
    status: str
    payload: Payload
    ms: int
    event_id: str | None = None
    memory_id: str | None = None
    body: Any = None
    error: str | None = None
    store: StoreName
    fact_keys: list[str]
    """Two attempts that share a key are about the same fact."""
    in_doubt: bool = False
    again: str | None = None
    """Why the fact was written once more."""
    resolved_at: str | None = None


class Result(
    Struct,
    kw_only=True,
    omit_defaults=True,
    rename={"memory_id": "memoryId", "event_id": "eventId"},
):
    """What became of one memory in this run."""

    ok: bool
    status: str
    memory_id: str | None = None
    event_id: str | None = None
    ms: int
    error: str | None = None
    type: str
    importance: str
    app_id: str
    source: str
    harvest_run: str
    text: str


class Written(Value, frozen=True):
    """What a step did with the ledger and the store."""

    results: list[Result]
    in_doubt: int
    """How many writes of the whole ledger are still unconfirmed."""
    warnings: list[str] = field(default_factory=list)


class Report(Value, frozen=True, kw_only=True):
    ok: bool = True
    total: int = 0
    succeeded: int = 0
    failed: int = 0
    duplicates: int = 0
    results: list[Result] = field(default_factory=list)
    store: StoreName | None = None
    trigger: str | None = None
    source: str | None = None
    ms: int = 0
    rejected: list[Rejection] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    payloads: list[Payload] = field(default_factory=list)
    """The stamped payloads, which a dry run shows instead of writing."""
    skipped: str | None = None
    """Why the run did nothing."""


class Recalled(Struct):
    """A memory read back from the embedded store."""

    id: str
    text: str
    score: float
    user_id: str
    app_id: str
    run_id: str
    metadata: dict[str, Any]
