"""A run of any flow, and what its tasks pass to one another."""

import uuid
from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from rowen import clock

FlowName = Literal["harvest", "lessons", "remember", "learnings", "evolve", "guards"]


class Value(Struct, frozen=True, weakref=True):
    """What a task returns. Prefect draws an edge to each task that is given this very object."""


class Run(Struct, frozen=True):
    """What is known of a row of `runs` when the run starts."""

    flow: FlowName
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    started_at: datetime = field(default_factory=clock.now)
