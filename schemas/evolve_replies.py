"""What models answer in `rowen evolve`. The prompts explain each field."""

from pydantic import BaseModel

from rowen.schemas.evolve import Kind, Level


class Draft(BaseModel):
    evidence: list[str]
    pattern: str
    kind: Kind
    skill: str
    same_as: str
    title: str
    what: str
    why: str
    how: list[str]
    anchors: list[str]
    outside_names: list[str]
    related: list[str]
    risk_reason: str
    risk: Level
    confidence: Level


class Distilled(BaseModel):
    drafts: list[Draft]
    capture_note: str


class MergedEntry(BaseModel):
    adds_something: bool
    body: str
