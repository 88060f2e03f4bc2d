"""Records of `rowen evolve`."""

from typing import Literal

from msgspec import Struct

Kind = Literal["rule", "pitfall", "reference"]
Level = Literal["low", "medium", "high"]
Operation = Literal["Append", "Merge", "Retire", "Promote"]
Outcome = Literal[
    "proposed",  # a dry run goes no further
    "approved",
    "rejected",
    "postponed",
    "blocked",  # cannot be written as it is; its trace entries stay pending
    "withheld",  # failed a check, or adds nothing
]


class Triaged(Struct):
    priority: str
    timestamp: str
    slugs: list[str]


class Pair(Struct):
    first: str
    second: str
    jaccard: float


class Overlaps(Struct):
    """Pairs of live rules with similar anchors. An identical pair is also a cross-skill pair."""

    within_skill: list[Pair] = []
    identical_across_skills: list[Pair] = []
    cross_skill: list[Pair] = []


class Write(Struct, kw_only=True):
    """One change to one file, or for Promote to the register."""

    operation: Operation
    target: str
    """The file's path within the project."""
    kind: Kind
    before: str = ""
    """The entry that a Merge or Retire replaces."""
    text: str
    """The whole entry as it would be written."""
    words_after: int = 0
    word_cap: int | None = None
    related: list[str] = []
    """Entries that refer to this one, to be reviewed with it."""
    told: str = ""
    """The rule as a promoted finding, when no agent would read it in a file."""
    why: str = ""


class Proposal(Struct, kw_only=True):
    pattern: str
    writes: list[Write] = []
    """Two when content and anchors point to different skills; once approved, the chosen one."""
    evidence: list[str] = []
    risk: Level
    risk_reason: str
    confidence: Level
    checks: list[str] = []
    """Searches of the code, and what they found."""
    outcome: Outcome = "proposed"
    reason: str | None = None
    effect: str | None = None


class EvolveReport(Struct, kw_only=True):
    project: str
    dry_run: bool = False
    expired: int = 0
    invalidated: int = 0
    pending: int = 0
    triage: list[Triaged] = []
    counts: dict[str, int] = {}
    overlaps: Overlaps | None = None
    proposals: list[Proposal] = []
    processed: int = 0
    notes: list[str] = []
    problems: list[str] = []
    """Why the run failed or partly failed."""
    skills: list[str] = []
