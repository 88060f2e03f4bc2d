"""Moving rows between Python and the register."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from rowen.errors import RowenError, UsageError
from rowen.register.store import Connection

if TYPE_CHECKING:
    from msgspec import Struct

Row = dict[str, Any]
Record = TypeVar("Record", bound="Struct")


def select(db: Connection, query: str, parameters: Sequence[object] | None = None) -> list[Row]:
    result = db.execute(query, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def records(
    db: Connection, kind: type[Record], query: str, parameters: Sequence[object] | None = None
) -> list[Record]:
    """Columns that the record has no field for are left out."""
    result = db.execute(query, parameters)
    places = {column[0]: place for place, column in enumerate(result.description)}
    fields = zip(kind.__struct_fields__, kind.__struct_encode_fields__, strict=True)
    wanted = [(field, places[name]) for field, name in fields if name in places]
    return [kind(**{field: row[place] for field, place in wanted}) for row in result.fetchall()]


def grouped(
    db: Connection, kind: type[Record], query: str, parameters: Sequence[object] | None = None
) -> defaultdict[str, list[Record]]:
    """Records by the value of the query's first column."""
    groups = defaultdict(list)
    for row in select(db, query, parameters):
        groups[next(iter(row.values()))].append(as_record(kind, row))
    return groups


def as_record(kind: type[Record], row: Row) -> Record:
    """Columns that the record has no field for are left out."""
    fields = zip(kind.__struct_fields__, kind.__struct_encode_fields__, strict=True)
    return kind(**{field: row[name] for field, name in fields if name in row})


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


def run_read_only(db: Connection, query: str) -> tuple[list[str], list[tuple[object, ...]]]:
    """The column names and rows of one SELECT, which can reach nothing but the register."""
    db.execute("SET autoload_known_extensions = false; SET TimeZone = 'UTC'")
    db.execute("SET enable_external_access = false; SET lock_configuration = true")
    try:
        statements = db.extract_statements(query)
        if len(statements) != 1:
            raise UsageError(f"Give one SQL statement, not {len(statements)}.")
        # Not EXPLAIN either: with ANALYZE it runs whatever statement follows.
        if statements[0].type != duckdb.StatementType.SELECT:
            raise RowenError("`rowen sql` is read-only: it takes a SELECT. Nothing was changed.")
        result = db.execute(query)
        return [column[0] for column in result.description], result.fetchall()
    except duckdb.Error as error:
        raise RowenError(str(error)) from None
