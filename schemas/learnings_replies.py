"""What models answer in `rowen learnings`. The prompts explain each field."""

from typing import Literal

from pydantic import BaseModel

from rowen.schemas.learnings import Verdict


class Topic(BaseModel):
    candidates: list[str]
    convention: str


class Topics(BaseModel):
    topics: list[Topic]


class Verification(BaseModel):
    reason: str
    verdict: Verdict
    quote: str
    preference: str
    rationale: str
    self_evidently_safe: bool


class LogLesson(Verification):
    entry: str


class LogLessons(BaseModel):
    lessons: list[LogLesson]


class DraftEdit(BaseModel):
    file: str
    old: str
    new: str


class EditRisk(BaseModel):
    reason: str
    risk: Literal["real", "edge", "theoretical"]
