"""Reading the goal harness's log of the questions that it kept an agent from asking."""

import hashlib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from rowen.agents.source import Memory, Source
from rowen.clock import as_utc
from rowen.schemas.events import Event

LOG_NAME = "blocked_questions.jsonl"


class Option(Struct):
    label: str = ""


class Question(Struct):
    question: str = ""
    options: list[Option | str] = []

    def __str__(self) -> str:
        labels = [option if isinstance(option, str) else option.label for option in self.options]
        return f"{self.question} ({' / '.join(labels)})" if labels else self.question


class Line(Struct):
    ts: Annotated[float, Meta(ge=0, lt=1e11)]
    session_id: Annotated[str, Meta(min_length=1)]
    questions: list[Question | str]


DECODER = msgspec.json.Decoder(Line)


def read(source: Source) -> Iterator[Event]:
    # The log lies in <repo>/.claude/dev-harness.
    source.state(Memory).directory = str(source.path.parent.parent.parent)
    return source.events(DECODER, _events_in)


def _events_in(line: Line, offset: int) -> Iterator[Event]:
    yield Event(
        entry_id=hashlib.sha256(msgspec.json.encode(line)).hexdigest()[:32],
        block=0,
        session_id=line.session_id,
        kind="blocked_question",
        occurred_at=as_utc(datetime.fromtimestamp(line.ts, UTC)),
        text="\n".join(map(str, line.questions)),
        byte_offset=offset,
    )
