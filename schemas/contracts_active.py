"""pandera's rules for `active_issues.json`."""

from collections import Counter
from collections.abc import Sequence

from rowen.schemas.findings import TIERS
from rowen.schemas.views import ActiveIssue

MAX_ACTIVE = 8


def broken_rules(issues: Sequence[ActiveIssue]) -> list[str]:
    """The rules that an export breaks, without the values, which may come from transcripts."""
    if not issues:
        return []
    import pyarrow
    from pandera.errors import SchemaErrors
    from pandera.pyarrow import Check, Column, DataFrameSchema

    sizes = Counter(issue.project for issue in issues)
    rows = [{"id": i.id, "tier": i.tier, "issues_in_project": sizes[i.project]} for i in issues]
    rules = {
        "id": Column(str, Check.ne(""), unique=True),
        "tier": Column(str, Check.isin(TIERS)),
        "issues_in_project": Column(int, Check.le(MAX_ACTIVE)),
    }
    try:
        DataFrameSchema(rules).validate(pyarrow.Table.from_pylist(rows), lazy=True)
    except SchemaErrors as errors:
        cases = errors.failure_cases.select(["column", "check"]).to_pylist()
        return sorted({f"{case['column']}: {case['check']}" for case in cases})
    return []
