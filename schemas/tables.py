"""The Arrow table that readers hand to the register, and pandera's rules for it."""

from collections.abc import Sequence
from functools import cache
from typing import Any, get_args

import msgspec
import pyarrow

from rowen.schemas.events import Event, Kind

NOT_TEXT = {
    "block": pyarrow.int64(),
    "occurred_at": pyarrow.timestamp("us"),
    "byte_offset": pyarrow.int64(),
}
EVENT_COLUMNS = pyarrow.schema(
    (name, NOT_TEXT.get(name, pyarrow.string())) for name in Event.__struct_fields__
)


def events_table(events: Sequence[Event]) -> pyarrow.Table:
    if not events:
        return EVENT_COLUMNS.empty_table()
    columns = list(zip(*map(msgspec.structs.astuple, events), strict=True))
    return pyarrow.table(columns, schema=EVENT_COLUMNS)


def broken_rules(table: pyarrow.Table) -> list[str]:
    """The rules that a table of events breaks, without the values, which are transcript text."""
    from pandera.errors import SchemaErrors

    try:
        event_rules().validate(table, lazy=True)
    except SchemaErrors as errors:
        cases = errors.failure_cases.select(["column", "check"]).to_pylist()
        return sorted({f"{case['column']}: {case['check']}" for case in cases})
    return []


@cache
def event_rules() -> Any:
    from pandera.pyarrow import Check, Column, DataFrameSchema

    return DataFrameSchema(
        {
            "entry_id": Column(str, Check.ne("")),
            "block": Column(int, Check.ge(0)),
            "session_id": Column(str, Check.ne("")),
            "kind": Column(str, Check.isin(get_args(Kind))),
            "occurred_at": Column(pyarrow.timestamp("us")),
            "text": Column(str),
            "byte_offset": Column(int, Check.ge(0)),
        }
    )
