"""`rowen export`: findings as Markdown or JSON, which can be imported again, or as a table."""

import io
import json

from rowen.exchange import markdown
from rowen.exchange.payloads import for_a_repo, load_payloads, unplaced
from rowen.exchange.records import moment_in, text_in
from rowen.home import Home
from rowen.home.settings import read_config
from rowen.privacy.leaks import LeakCheck
from rowen.projects import find_project
from rowen.register.queries import known_projects
from rowen.register.store import Register
from rowen.schemas.exchange import Format, Json
from rowen.text import printable
from rowen.text.spreadsheet import as_csv

TITLE = "Findings"
TEXTS = ("id", "project", "class", "title", "why", "how_to_apply", "status", "tier")
TIMES = ("first_seen", "last_seen")
COUNTS = ("tally", "sessions")


def findings_to_export(
    home: Home, project: str | None = None, reviewed: bool = False
) -> list[Json]:
    """Every finding, or one project's.

    `reviewed` keeps the promoted ones, in a form that is fit for a repo. In a folder that the
    register knows it means that folder's project, so that no other's findings get committed.
    """
    settings = read_config(home)
    with Register(home).read() as db:
        if reviewed and not project:
            here = find_project(".", settings.projects)
            project = here if here in known_projects(db) else None
        payloads = load_payloads(db, project)
    if not reviewed:
        return payloads
    promoted = [one for one in payloads if one["tier"] == "human-reviewed"]
    leaks = LeakCheck(settings.privacy.private_tokens)
    return for_a_repo(map(unplaced, promoted) if project else promoted, leaks)


def rendered(payloads: list[Json], format_: Format) -> bytes:
    if format_ == "markdown":
        return markdown.render(TITLE, payloads, with_index=True).encode()
    if format_ == "json":
        whole = [one | derived(one) for one in payloads]
        return f"{json.dumps(whole, indent=2)}\n".encode()
    rows = [as_row(one) for one in payloads]
    if format_ == "csv":
        cells = ([printable(v) if isinstance(v, str) else v for v in row.values()] for row in rows)
        return as_csv((*TEXTS, *TIMES, *COUNTS), map(list, cells)).encode()
    return as_parquet(rows)


def derived(payload: Json) -> Json:
    """The columns of `findings` that a Markdown block leaves to its reader."""
    occurrences = payload["occurrences"]
    lineages = {text_in(one, "lineage_id") or text_in(one, "session_id") for one in occurrences}
    return {
        "project": payload.get("rowen", {}).get("project"),
        "tally": len(occurrences),
        "sessions": len(lineages - {None}),
    }


def as_row(payload: Json) -> Json:
    whole = payload | derived(payload) | {name: moment_in(payload[name]) for name in TIMES}
    return {name: whole[name] for name in (*TEXTS, *TIMES, *COUNTS)}


def as_parquet(rows: list[Json]) -> bytes:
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
