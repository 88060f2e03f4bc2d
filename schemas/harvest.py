"""What a harvest is asked to do, and what it reports."""

from collections.abc import Callable, Sequence
from os import PathLike

from msgspec import Struct

from rowen.schemas.runs import Value

Location = str | PathLike[str]
Progress = Callable[[str, int, int], None]
"""Told a step's name, how much of it is done, and how much there is."""


class Options(Struct, kw_only=True):
    """The flags of `rowen harvest`."""

    paths: Sequence[Location] = ()
    since: str | None = None
    project: Location | None = None
    model: str | None = None
    budget: float | None = None
    dry_run: bool = False
    managed: bool = False
    session_id: str | None = None
    cadence_hours: float | None = None
    dask: str | None = None
    home: Location | None = None
    strong_model: str | None = None
    """Takes the strong tier from `model`. It has no flag: `rowen init` tries out a pair with it."""


class SkippedLine(Struct):
    path: str
    byte_offset: int
    reason: str


class Estimate(Struct):
    """What the teaching pass and the chunks would take. Consolidation depends on what it finds."""

    input_tokens: int
    cost_usd: float | None
    passes_cap: str | None
    priced_as: str | None = None
    """The model that an alias such as `haiku` was taken to mean."""


class HarnessSummary(Struct):
    """What a managed harvest adds."""

    blocked_questions: int = 0
    question_log_advanced: bool = False
    reaped: list[int] = []
    dead_markers: list[str] = []


class Spending(Struct, frozen=True):
    """What a run's model calls took, and what they left for the next."""

    calls: int
    tokens: int
    cost_usd: float | None
    stopped: str | None
    events_left: int
    candidates_left: int
    turns_left: int = 0


class Done(Value, frozen=True, kw_only=True):
    """What one task has committed. Later tasks read the data itself from the register."""

    sessions: frozenset[str] = frozenset()
    events: int = 0
    turns: int = 0
    chunks: int = 0
    upserted: frozenset[tuple[str, str]] = frozenset()
    """The id and class of each finding."""
    withdrawn: int = 0
    outcomes: tuple[str | None, ...] = ()
    """Of the candidates that were stored or decided."""
    waiting: int = 0
    skipped_lines: tuple[SkippedLine, ...] = ()
    failures: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    spending: Spending | None = None
    estimate: Estimate | None = None


class Summary(Struct, kw_only=True):
    sessions: int = 0
    """Sessions that had something new, or were in the backfill."""
    events: int = 0
    turns: int = 0
    """Typed turns that a model read for lessons."""
    chunks: int = 0
    findings_upserted: int = 0
    findings_withdrawn: int = 0
    compact_delta_findings: int = 0
    waiting: int = 0
    leak_drops: int = 0
    unsupported: int = 0
    skipped_lines: list[SkippedLine] = []
    active_issues_refreshed: bool = False
    model: str | None = None
    model_calls: int = 0
    tokens: int = 0
    cost_usd: float | None = 0.0
    """None when a model's price is unknown."""
    stopped: str | None = None
    """The cap or limit at which the model's work stopped."""
    events_left: int = 0
    turns_left: int = 0
    candidates_left: int = 0
    failures: list[str] = []
    """Anything here makes the run a partly failed one."""
    warnings: list[str] = []
    dry_run: bool = False
    estimate: Estimate | None = None
    harness: HarnessSummary | None = None
