"""Writing a person's promote and misfile decisions as label files."""

from pathlib import Path

from rowen.errors import RowenError
from rowen.files import write_atomically
from rowen.register.store import Register
from rowen.text import one_line, printable
from rowen.text.spreadsheet import inert

DECIDED = """
    WITH decided AS (
        SELECT e.entry_id, e.kind, f.class, f.id, f.how_to_apply, o.compact_event_id,
               f.status <> 'misfiled' AS is_real
        FROM findings f JOIN occurrences o ON o.finding_id = f.id JOIN events e USING (event_id)
        WHERE f.status = 'misfiled' OR f.tier = 'human-reviewed')
"""
QUERIES = {
    "pushback.tsv": """
        SELECT entry_id, if(is_real, 'correction', 'none') AS label,
               if(is_real, how_to_apply, '') AS lesson
        FROM decided WHERE class = 'correction' AND kind = 'prompt'""",
    "errors.tsv": """
        SELECT entry_id, if(is_real, 'friction', 'work') AS label, if(is_real, id, '') AS cause
        FROM decided WHERE class = 'friction' AND kind IN ('tool_error', 'tool_result')""",
    "compactions.tsv": """
        SELECT summary.entry_id AS summary_id, decided.entry_id,
               if(is_real, 'lost', 'kept') AS label, how_to_apply AS instruction
        FROM decided JOIN events summary USING (compact_event_id)
        WHERE class = 'compact-delta' AND summary.kind = 'compaction'""",
}


def export_labels(register: Register, folder: Path) -> dict[str, int]:
    """Each occurrence of a decided finding is a row. Returns each file's number of rows."""
    for name in QUERIES:
        if (folder / name).exists():
            raise RowenError(f"{folder / name} already exists. Name another folder.")
    counts = {}
    with register.read() as db:
        for name, query in QUERIES.items():
            result = db.execute(f"{DECIDED} {query} ORDER BY ALL")
            header = [column[0] for column in result.description]
            # One entry can hold several events, and a file gives it one label.
            rows = {row[: header.index("label")]: row for row in result.fetchall()}
            lines = ("\t".join(map(cell, row)) + "\n" for row in (header, *rows.values()))
            write_atomically(folder / name, "".join(lines))
            counts[name] = len(rows)
    return counts


def cell(text: str) -> str:
    """Without a tab, a line end or an opening quotation mark, a cell needs no quoting."""
    return str(inert(printable(one_line(text)).lstrip('"')))
