"""What the harvest's models may answer. No field sets a status or a tier."""

from typing import Literal

from pydantic import BaseModel

from rowen.schemas.findings import Class, Scope, Wording
from rowen.text import clip, one_line

TITLE_CHARACTERS, TEXT_CHARACTERS = 120, 400


class Lesson(BaseModel):
    title: str
    why: str
    how_to_apply: str
    scope: Scope
    self_correcting: bool

    def wording(self) -> Wording:
        advice = clip(one_line(self.how_to_apply), TEXT_CHARACTERS)
        return Wording(
            title=clip(one_line(self.title) or advice, TITLE_CHARACTERS),
            why=clip(one_line(self.why), TEXT_CHARACTERS),
            how_to_apply=advice,
            scope=self.scope,
            instructive=bool(advice) and not self.self_correcting,
        )


class Observation(BaseModel):
    line: int
    quote: str
    kind: Class
    cause: str
    lesson: Lesson


class Observations(BaseModel):
    observations: list[Observation]


class Decision(BaseModel):
    candidate: str
    action: Literal["stack", "reopen", "group", "new", "win", "noise"]
    target: str | None = None
    absorb: list[str] = []
    lesson: Lesson | None = None


class Decisions(BaseModel):
    decisions: list[Decision]


class Citation(BaseModel):
    turn: int
    quote: str


class Teaching(BaseModel):
    action: Literal["new", "repeat", "sharpen", "reverse", "withdraw"]
    known: str | None = None
    turns: list[Citation] = []
    rule: str | None = None
    strength: Literal["stated", "clear", "maybe"] = "maybe"
    absorbs: list[str] = []


class Teachings(BaseModel):
    lessons: list[Teaching]
    corrections: list[int] = []
