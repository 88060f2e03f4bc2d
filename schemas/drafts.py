"""Drafting guards: what a model may answer, and what becomes of each draft."""

from typing import Literal

from msgspec import Struct
from pydantic import BaseModel

from rowen.schemas.guards import Backtest
from rowen.schemas.runs import Value


class GuardFields(BaseModel):
    id: str
    call: list[str] = []
    text: str | None = None
    after: list[str] = []
    unless: list[str] = []
    branch: str | None = None
    then: Literal["remind", "block"] = "remind"
    say: str


class LessonDraft(BaseModel):
    lesson: int
    reason: str
    guard: GuardFields | None = None


class GuardDrafts(BaseModel):
    drafts: list[LessonDraft]


class Draft(Struct, frozen=True):
    """What came of one finding. Field names are the keys of `--json`."""

    finding_id: str
    project: str
    title: str
    outcome: Literal["drafted", "no guard", "dropped"]
    reason: str = ""
    id: str | None = None
    definition: str | None = None
    """TOML, as in a guard file."""
    backtest: Backtest | None = None
    was_revised: bool = False


class DraftReport(Value, frozen=True):
    drafts: list[Draft]
    notes: list[str]
    problems: list[str]
    calls: int
    spend: str
