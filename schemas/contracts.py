"""pandera's rules for the tables that cross into or out of the register.

pandera is slow to import, so it is loaded by the first check. Its messages quote the failing
values, which may be transcript text, so only the names of the broken rules are passed on.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from rowen.errors import RowenError
from rowen.schemas.events import Action, Form, Kind
from rowen.schemas.findings import Class, Origin, Outcome, Scope, Status, Tier
from rowen.schemas.views import ActiveIssue

if TYPE_CHECKING:
    import pyarrow

Name = Literal[
    "events",
    "event keys",
    "candidates",
    "occurrences",
    "findings",
    "imported occurrences",
    "exported occurrences",
    "active issues",
]
MAX_ACTIVE = 8


class BrokenContract(RowenError):
    """A table breaks its rules, so none of it was passed on."""


def broken_rules(name: Name, table: "pyarrow.Table") -> list[str]:
    from pandera.errors import SchemaErrors

    contract = contracts()[name]
    try:
        contract.validate(table, lazy=True)
    except SchemaErrors as errors:
        cases = errors.failure_cases.select(["column", "check"]).to_pylist()
        # pandera names no column for a rule over several.
        joint = " and ".join(contract.unique or ())
        named = ((case["column"], case["check"]) for case in cases)
        return sorted({f"{on if on in contract.columns else joint}: {rule}" for on, rule in named})
    return []


def require(name: Name, table: "pyarrow.Table") -> None:
    if broken := broken_rules(name, table):
        raise BrokenContract(f"Invalid {name} ({'; '.join(broken)}). Nothing was changed.")


def checked_table(name: Name, rows: Iterable[Mapping[str, object]]) -> "pyarrow.Table":
    """One or more rows with the same keys, as a table that keeps its contract."""
    import pyarrow

    table = pyarrow.Table.from_pylist(list(rows))
    # A column of nothing but nulls has no type to infer; all that may be null hold text.
    schema = pyarrow.schema(
        field.with_type(pyarrow.string()) if pyarrow.types.is_null(field.type) else field
        for field in table.schema
    )
    table = table.cast(schema)
    require(name, table)
    return table


def check_import(file: Path, findings: Sequence[object], rows: Sequence[object]) -> None:
    if rules := broken_by("findings", findings) + broken_by("imported occurrences", rows):
        raise BrokenContract(f"Cannot import {file}: {'; '.join(rules)}. Nothing was changed.")


def check_export(file: Path, findings: Sequence[object], rows: Sequence[object]) -> None:
    if rules := broken_by("findings", findings) + broken_by("exported occurrences", rows):
        raise BrokenContract(f"Cannot export from {file}: {'; '.join(rules)}. Nothing was written.")


def broken_by(name: Name, records: Sequence[object]) -> list[str]:
    """The rules that some records break, for a contract whose columns all hold text."""
    import pyarrow

    columns = {key: [getattr(one, key) for one in records] for key in contracts()[name].columns}
    table = pyarrow.table(columns, pyarrow.schema(dict.fromkeys(columns, pyarrow.string())))
    cases = (rule.partition(": ") for rule in broken_rules(name, table))
    return [f"{on} of {name.split()[-1]} breaks the rule {rule}" for on, _, rule in cases]


def check_active(issues: Sequence[ActiveIssue]) -> None:
    sizes = Counter(issue.project for issue in issues)
    if rows := [{"id": i.id, "tier": i.tier, "in_project": sizes[i.project]} for i in issues]:
        checked_table("active issues", rows)


@cache
def contracts() -> dict[Name, Any]:
    import pyarrow
    from pandera.pyarrow import Check, Column, DataFrameSchema

    def one_of(words: object, nullable: bool = False) -> Any:
        return Column(str, Check.isin(get_args(words)), nullable=nullable)

    name, count = Column(str, Check.ne("", error="not_empty")), Column(int, Check.ge(0))
    unique_name = Column(str, Check.ne("", error="not_empty"), unique=True)
    keyed = {"finding_id": name, "key": name}
    time = Column(pyarrow.timestamp("us"))
    return {
        "events": DataFrameSchema(
            {
                "entry_id": name,
                "block": count,
                "session_id": name,
                "kind": one_of(Kind),
                "occurred_at": time,
                "text": Column(str),
                "byte_offset": count,
                "action": one_of(Action, nullable=True),
                "form": one_of(Form, nullable=True),
            }
        ),
        # A fork repeats entries, so events are unique only once the repeats are left out.
        "event keys": DataFrameSchema({}, unique=["entry_id", "block"]),
        "candidates": DataFrameSchema(
            {
                "identity": unique_name,
                "event_id": name,
                "session_id": name,
                "occurred_at": time,
                "class": one_of(Class),
                "origin": one_of(Origin),
                "scope": one_of(Scope),
                "confidence": Column(float),
                "outcome": one_of(Outcome, nullable=True),
            }
        ),
        "occurrences": DataFrameSchema(
            {
                "key": unique_name,
                "finding_id": name,
                "event_id": name,
                "session_id": name,
                "occurred_at": time,
                "quote": name,
            }
        ),
        "findings": DataFrameSchema(
            {
                "id": unique_name,
                "project": Column(str),
                "class_": name,
                "tier": one_of(Tier),
                "status": one_of(Status),
            }
        ),
        "imported occurrences": DataFrameSchema(keyed, unique=["key"]),
        # In a register that an earlier release filled by import, two projects can share a key.
        "exported occurrences": DataFrameSchema(keyed, unique=["finding_id", "key"]),
        "active issues": DataFrameSchema(
            {
                "id": unique_name,
                "tier": one_of(Tier),
                "in_project": Column(int, Check.le(MAX_ACTIVE)),
            }
        ),
    }
