"""A run of any flow."""

import uuid
from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from rowen import clock

FlowName = Literal["harvest", "lessons", "remember", "learnings", "evolve"]


class Run(Struct, frozen=True):
    """What is known of a row of `runs` when the run starts."""

    flow: FlowName
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    started_at: datetime = field(default_factory=clock.now)
