"""The record of flow runs and of their model calls."""

from collections.abc import Sequence

import msgspec

from rowen import clock
from rowen.register.rows import column, insert
from rowen.register.store import Connection
from rowen.schemas.calls import ModelCall
from rowen.schemas.runs import Run


def record_run(db: Connection, run: Run, outcome: str, summary: object) -> None:
    """`summary` is anything that msgspec can write as JSON, and holds no transcript text."""
    db.execute(
        "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?)",
        [
            run.id,
            run.flow,
            run.started_at,
            clock.now(),
            outcome,
            msgspec.json.encode(summary).decode(),
        ],
    )


def known_call_ids(db: Connection) -> set[str]:
    return set(column(db, "SELECT call_id FROM model_calls"))


def record_calls(db: Connection, calls: Sequence[ModelCall]) -> None:
    """Add the calls that are not there yet: a cached answer brings its original call along."""
    known = known_call_ids(db)
    new = {call.call_id: call for call in calls if call.call_id not in known}
    insert(db, "model_calls", map(msgspec.structs.asdict, new.values()))
