"""What the steps pass to one another."""

from msgspec import Struct

from rowen.guards.language import Guard
from rowen.register.drafting import Subject
from rowen.schemas.drafts import Draft
from rowen.schemas.runs import Value


class Plan(Value, frozen=True):
    """One project's findings to draft for."""

    project: str
    subjects: list[Subject]


class Lesson(Struct, frozen=True):
    subject: Subject
    evidence: str
    objection: str = ""
    """An earlier draft, and what was wrong with it."""


class Batch(Value, frozen=True):
    """The lessons of one request."""

    habits: str
    """The project's usual commands and paths."""
    lessons: list[Lesson]


class Proposal(Struct, frozen=True):
    lesson: Lesson
    reason: str
    guard: Guard | None = None
    fault: str = ""
    """Why what the model wrote is not a guard."""
    written: str = ""


class Round(Value, frozen=True):
    """What is settled about a project's findings, and what a model is to be asked next."""

    project: str
    drafts: list[Draft]
    batches: list[Batch]
    problems: list[str]
