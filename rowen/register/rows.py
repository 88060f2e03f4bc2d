"""Moving rows between Python and the register."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rowen.register.store import Connection

Row = dict[str, Any]


def select(db: Connection, query: str, parameters: Sequence[object] | None = None) -> list[Row]:
    result = db.execute(query, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def column(db: Connection, query: str, parameters: Sequence[object] | None = None) -> list[Any]:
    """The first column of a query's result."""
    return [row[0] for row in db.execute(query, parameters).fetchall()]


def insert(db: Connection, table: str, rows: Iterable[Mapping[str, object]]) -> None:
    """Append rows that have the same keys, each the name of a column."""
    import pyarrow

    if listed := list(rows):
        insert_table(db, table, pyarrow.Table.from_pylist(listed))


def insert_table(db: Connection, table: str, arrow_table: object) -> None:
    db.register("new_rows", arrow_table)
    db.execute(f"INSERT INTO {table} BY NAME SELECT * FROM new_rows")
    db.unregister("new_rows")
