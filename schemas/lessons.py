"""The records of `rowen lessons`, and the replies it asks of a model."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field
from pydantic import BaseModel

from rowen.schemas.runs import Value

Source = Literal["commit", "run-log", "register"]
Verdict = Literal["NEW", "ALREADY CODIFIED", "NOT A LESSON", "WITHHELD", "UNJUDGED"]
Detection = Literal["regex", "file-state", "semantic", "runtime"]
Confidence = Literal["HIGH", "MED", "LOW"]
Watch = Literal["new-text", "command", "file-lacks", "command-if-present", "command-if-absent"]
# In the order of precedence, when several stores hold one lesson.
Store = Literal[
    "lessons-learned", "friction-catalog", "rules", "memory-index", "feedback", "instructions",
    "branch",
]  # fmt: skip
Outcome = Literal[
    "nothing-to-scan", "nothing-new", "dry-run", "branch", "pull-request", "resumed", "failed"
]
SHORT_SHA = 10


class RootCauseReply(BaseModel):
    root_cause: str
    kind: str
    place: str
    generalises: bool
    detection: Detection
    reason: str
    confidence: Confidence
    search_words: list[str]
    order_quote: str | None


class StoredMatch(BaseModel):
    passage: int
    quote: str


class DedupReply(BaseModel):
    reason: str
    matches: list[StoredMatch]


class HookReply(BaseModel):
    watch: Watch
    files: list[str]
    pattern: str
    example_path: str
    bad_example: str
    good_example: str


class DraftReply(BaseModel):
    since_then: str = ""
    no_rule_reason: str | None = None
    title: str
    summary: str
    rule_file: str
    rule: str
    why: str
    how_to_apply: str
    hook: HookReply | None
    conflict: StoredMatch | None = None


class Window(Value, frozen=True):
    head: str
    origin: Literal["since", "date", "marker", "first-run"]
    since: str | None = None
    """The commit after which the window starts, or the time at which it does."""
    commits: int = 0


class Passage(Struct, frozen=True):
    """One stored lesson, or a part of a long one."""

    store: Store
    file: str
    section: str
    text: str

    @property
    def location(self) -> str:
        return f"{self.file} / {self.section}" if self.section else self.file


class Citation(Struct):
    store: Store
    location: str
    quote: str


class Cause(Struct):
    kind: str
    place: str
    root_cause: str
    detection: Detection
    confidence: Confidence
    confidence_reason: str
    search_words: list[str]


class Signal(Struct, frozen=True):
    """A sign that something went wrong. Each step of the flow returns a fuller copy."""

    source: Source
    reference: str
    """A commit's SHA, a run log's `file:line`, or a finding's id."""
    keyword: str
    subject: str
    strength: int
    verdict: Verdict = "UNJUDGED"
    cause: Cause | None = None
    stored: Citation | None = None
    """The passage that codifies it; with no model, only the nearest one."""
    reason: str | None = None
    """Why it has no draft."""

    @property
    def name(self) -> str:
        return self.reference[:SHORT_SHA] if self.source == "commit" else self.reference


class Order(Struct, frozen=True):
    """Scanned text that tries to instruct its reader."""

    reference: str
    quote: str


class Scan(Value, frozen=True):
    """The signals of a window, as far as they have been judged."""

    signals: list[Signal]
    texts: dict[str, str]
    """What there is to read about each signal, by its reference. Not redacted."""
    orders: list[Order]
    commits: int = 0
    evidence: dict[str, str] = field(default_factory=dict)
    """What a model is shown of each signal, by its reference. Redacted."""


class Backtest(Struct):
    catches_fault: bool | None
    """None when the signal has no diff that shows the faulty text."""
    flags_fix: bool
    others_flagged: int
    commits_tested: int


class Hook(Struct):
    path: str
    event: str
    matcher: str
    watch: Watch
    pattern: str
    files: list[str]
    script: str
    smoke_path: str
    smoke_script: str
    backtest: Backtest | None = None


class Draft(Struct):
    signal: Signal
    cause: Cause
    title: str
    summary: str
    slug: str
    rule_file: str
    rule: str
    why: str
    how_to_apply: str
    memory_line: str
    memory_stub: str
    hook: Hook | None = None
    no_hook_reason: str | None = None
    since_then: str = ""
    """What later commits and HEAD show of the cause."""
    conflict: Citation | None = None
    """A written rule that cannot be followed together with this one."""


class Proposal(Value, frozen=True):
    """A branch, and all that is needed to open its pull request in a later run."""

    branch: str
    head: str
    title: str
    body: str
    files: list[str]


class Drafted(Value, frozen=True):
    scan: Scan
    """With the reason why each other new lesson was left out."""
    drafts: list[Draft]
    failure: str | None = None


class LessonsReport(Struct):
    run_id: str
    project: str
    started_at: datetime
    trigger: str
    outcome: Outcome = "failed"
    window: Window | None = None
    model: str | None = None
    spend: str | None = None
    stores: dict[Store, int] = {}
    """How many passages each store has."""
    signals: list[Signal] = []
    findings: list[Order] = []
    drafts: list[Draft] = []
    proposal: Proposal | None = None
    pull_request: str | None = None
    notes: list[str] = []
    suggestions: dict[str, str] = {}
    """The finding that each draft became, by its signal's reference."""
