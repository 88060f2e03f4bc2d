"""The records of `data/sample.toml`, which explains them."""

from typing import Literal

import msgspec
from msgspec import Struct

from rowen.data import DATA


class Step(Struct, forbid_unknown_fields=True):
    user: str = ""
    asks: list[str] = []
    agent: str = ""
    run: str = ""
    read: str = ""
    edit: str = ""
    error: str = ""
    refused: str = ""
    delegate: str = ""
    calls: int = 0
    report: str = ""
    summary: str = ""


class Session(Struct, array_like=True):
    project: str
    request: str
    file: str
    scenes: str

    @property
    def directory(self) -> str:
        return f"/sample/{self.project}"


class Decision(Struct, forbid_unknown_fields=True):
    do: Literal["accept", "promote", "close", "misfile", "merge"]
    about: str
    reason: str


class Act(Struct, forbid_unknown_fields=True):
    sessions: list[Session]
    decisions: list[Decision] = []


class Sample(Struct, forbid_unknown_fields=True):
    days: int
    afterwards: list[str]
    acts: list[Act]
    scenes: dict[str, list[Step]]

    @property
    def sessions(self) -> list[Session]:
        return [session for act in self.acts for session in act.sessions]


def load_sample() -> Sample:
    return msgspec.toml.decode((DATA / "sample.toml").read_bytes(), type=Sample)
