"""`rowen export`: findings as Markdown or JSON, which can be imported again, or as a table."""

import io
import json

from rowen.exchange import markdown
from rowen.exchange.records import (
    for_a_repo,
    load_payloads,
    parse_time,
    text_field,
    without_project,
)
from rowen.home import Home
from rowen.home.settings import read_config
from rowen.privacy.leaks import LeakCheck
from rowen.projects import find_project
from rowen.register.findings import load_findings, stored_occurrences
from rowen.register.queries import known_projects
from rowen.register.store import Connection, Register
from rowen.schemas.exchange import Format, Json
from rowen.text import printable
from rowen.text.spreadsheet import as_csv

TITLE = "Findings"
TEXTS = ("id", "project", "class", "title", "why", "how_to_apply", "status", "tier")
TIMES = ("first_seen", "last_seen")
COUNTS = ("tally", "sessions")
COLUMNS = (*TEXTS, *TIMES, *COUNTS)


def findings_to_export(
    home: Home, project: str | None = None, reviewed: bool = False
) -> list[Json]:
    """Every finding, or one project's.

    `reviewed` keeps the promoted ones, in a form that is fit for a repo. In a folder that the
    register knows it means that folder's project, so that no other's findings get committed.
    """
    settings, register = read_config(home), Register(home)
    with register.read() as db:
        if reviewed and not project:
            here = find_project(".", settings.projects)
            project = here if here in known_projects(db) else None
        check_exportable(register, db, project)
        payloads = load_payloads(db, project)
    if not reviewed:
        return payloads
    promoted = [one for one in payloads if one["tier"] == "human-reviewed"]
    leaks = LeakCheck(settings.privacy.private_tokens)
    return for_a_repo(map(without_project, promoted) if project else promoted, leaks)


def check_exportable(register: Register, db: Connection, project: str | None) -> None:
    from rowen.schemas.contracts import check_export

    findings = [found for found in load_findings(db) if project in (None, found.project)]
    ids = {found.id for found in findings}
    occurrences = [row for row in stored_occurrences(db) if row.finding_id in ids]
    check_export(register.path, findings, occurrences)


def render_export(payloads: list[Json], format_: Format) -> bytes:
    if format_ == "markdown":
        return markdown.render(TITLE, payloads, with_index=True).encode()
    whole = [one | _computed_columns(one) for one in payloads]
    if format_ == "json":
        return f"{json.dumps(whole, indent=2)}\n".encode()
    rows = [
        {name: parse_time(one[name]) if name in TIMES else one[name] for name in COLUMNS}
        for one in whole
    ]
    if format_ == "csv":
        cells = ([printable(v) if isinstance(v, str) else v for v in row.values()] for row in rows)
        return as_csv(COLUMNS, map(list, cells)).encode()
    return _as_parquet(rows)


def _computed_columns(payload: Json) -> Json:
    """The columns of `findings` that are computed, and so are not in a Markdown block."""
    occurrences = payload["occurrences"]
    lineages = {
        text_field(one, "lineage_id") or text_field(one, "session_id") for one in occurrences
    }
    return {
        "project": payload.get("rowen", {}).get("project"),
        "tally": len(occurrences),
        "sessions": len(lineages - {None}),
    }


def _as_parquet(rows: list[Json]) -> bytes:
    import pyarrow
    import pyarrow.parquet

    types = (
        dict.fromkeys(TEXTS, pyarrow.string())
        | dict.fromkeys(TIMES, pyarrow.timestamp("us"))
        | dict.fromkeys(COUNTS, pyarrow.int64())
    )
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows, pyarrow.schema(types)), file)
    return file.getvalue()
