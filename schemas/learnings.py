"""Records of `rowen learnings`."""

from typing import Literal

from msgspec import Struct

from rowen.errors import UsageError

Verdict = Literal["confirmed", "already-satisfied", "refuted", "borderline"]
Disposition = Literal[
    "adopted-X",  # became a convention, or a rule from a project's log
    "adopted-Y",  # became an edit of the skill
    "suggested",  # became a finding that waits for a person
    "dropped-already-satisfied",
    "dropped-refuted",
    "discarded",
    "deferred",
    "pruned",
    "removed",
    "renewed",
]
STRUCTURAL = "structural"
DEFAULT_TTL_DAYS = 90
LONGEST_TTL_DAYS = 3650
DEFAULT_BACKLOG = 10


class Decision(Struct, kw_only=True):
    """What became of one entry of the store: a row of `learning_decisions`."""

    subject: Literal["candidate", "convention"]
    entry_id: str
    slug: str
    text: str
    verdict: Verdict | None = None
    disposition: Disposition
    decided_by: Literal["verifier", "person", "expiry"]
    reason: str
    preference: str | None = None
    ttl: str | None = None


class Unverified(Struct):
    slug: str
    observation: str
    why: str


class SkillEdit(Struct):
    slug: str
    path: str
    diff: str
    risk: str
    risk_reason: str
    written: bool = False


class LearningsReport(Struct, kw_only=True):
    store: str
    skill: str | None = None
    dry_run: bool = False
    fresh: int = 0
    """Candidates with no `deferred:` bullet when the run began. Identical ones count once."""
    deferred: int = 0
    not_reached: int = 0
    """Deferred candidates that an attended run did not verify again."""
    decisions: list[Decision] = []
    unverified: list[Unverified] = []
    edits: list[SkillEdit] = []
    next_steps: list[str] = []
    notes: list[str] = []
    problems: list[str] = []
    """Why the run failed or partly failed."""


def check_options(unattended: bool, to_skill: bool, ttl_days: int, backlog: int) -> None:
    if unattended and to_skill:
        raise UsageError("--to-skill needs a person: an unattended run never edits a skill.")
    if not 1 <= ttl_days <= LONGEST_TTL_DAYS:
        raise UsageError(f"--ttl-days must be from 1 to {LONGEST_TTL_DAYS}.")
    if backlog < 0:
        raise UsageError("--backlog cannot be negative.")
