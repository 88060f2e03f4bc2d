"""The Arrow table that readers hand to the register."""

from collections.abc import Sequence
from typing import Any

import msgspec
import pyarrow

from rowen.schemas import contracts
from rowen.schemas.events import Event

NOT_TEXT = {
    "block": pyarrow.int64(),
    "occurred_at": pyarrow.timestamp("us"),
    "byte_offset": pyarrow.int64(),
}
EVENT_COLUMNS = pyarrow.schema(
    (name, NOT_TEXT.get(name, pyarrow.string())) for name in Event.__struct_fields__
)
EVENT_ROW = pyarrow.struct(EVENT_COLUMNS)


def events_table(events: Sequence[Event]) -> pyarrow.Table:
    if not events:
        return EVENT_COLUMNS.empty_table()
    rows = pyarrow.array(list(map(msgspec.structs.astuple, events)), EVENT_ROW)
    return pyarrow.Table.from_struct_array(rows)


def broken_rules(table: pyarrow.Table) -> list[str]:
    """The rules that a table of events breaks."""
    return contracts.broken_rules("events", table)


def event_rules() -> Any:
    return contracts.contracts()["events"]
