"""pandera's rules for the findings and occurrences that an import adds or an export takes."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import pyarrow
from pandera.errors import SchemaErrors
from pandera.pyarrow import Check, Column, DataFrameSchema

from rowen.errors import RowenError
from rowen.schemas.exchange import StoredOccurrence
from rowen.schemas.findings import TIERS, Finding, Status

NOT_EMPTY = Check.ne("", error="not_empty")
FINDINGS = DataFrameSchema(
    {
        "id": Column(str, NOT_EMPTY, unique=True),
        "project": Column(str),
        "class_": Column(str, NOT_EMPTY),
        "tier": Column(str, Check.isin(TIERS)),
        "status": Column(str, Check.isin(get_args(Status))),
    },
    name="findings",
)
OCCURRENCES = {"finding_id": Column(str, NOT_EMPTY), "key": Column(str, NOT_EMPTY)}
IMPORTED = DataFrameSchema(OCCURRENCES, unique=["key"], name="occurrences")
# In a register that an earlier release filled by import, two projects can share a key.
EXPORTED = DataFrameSchema(OCCURRENCES, unique=["finding_id", "key"], name="occurrences")


def check_import(file: Path, findings: Sequence[Finding], rows: Sequence[StoredOccurrence]) -> None:
    if rules := broken_rules(FINDINGS, findings) + broken_rules(IMPORTED, rows):
        raise RowenError(f"Cannot import {file}: {'; '.join(rules)}. Nothing was changed.")


def check_export(file: Path, findings: Sequence[Finding], rows: Sequence[StoredOccurrence]) -> None:
    if rules := broken_rules(FINDINGS, findings) + broken_rules(EXPORTED, rows):
        raise RowenError(f"Cannot export from {file}: {'; '.join(rules)}. Nothing was written.")


def broken_rules(contract: DataFrameSchema, records: Sequence[object]) -> list[str]:
    """The rules that the records break, without the values, which may be private."""
    columns = {name: [getattr(one, name) for one in records] for name in contract.columns}
    table = pyarrow.table(columns, pyarrow.schema(dict.fromkeys(columns, pyarrow.string())))
    try:
        contract.validate(table, lazy=True)
    except SchemaErrors as errors:
        cases = errors.failure_cases.select(["column", "check"]).to_pylist()
        # pandera reports a rule over several columns under the table's name.
        joint = {contract.name: " and ".join(contract.unique or ())}
        rules = {(joint.get(case["column"], case["column"]), case["check"]) for case in cases}
        return sorted(f"{name} of {contract.name} breaks the rule {rule}" for name, rule in rules)
    return []
