"""Label files: reading them as people save them, and writing a person's decisions as labels."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from rowen.errors import RowenError
from rowen.files import read_text, write_atomically
from rowen.register.evaluation import LABEL_QUERIES, decided_labels
from rowen.register.store import Register
from rowen.schemas.evaluation import Labels, Opening, Turn
from rowen.text import one_line, printable
from rowen.text.spreadsheet import inert

# Each file's name, the columns it must have, and its positive and negative label.
FILES = {
    "pushback": (("entry_id", "label"), "correction", "none"),
    "errors": (("entry_id", "label"), "friction", "work"),
    "compactions": (("summary_id", "entry_id", "label"), "lost", "kept"),
    "specstory": (("project", "file", "opening", "label"), "correction", "none"),
}
LESSON_COLUMNS = ("lesson_key", "project", "session_id")
DELIMITERS = "\t,;"


def read_labels(folder: Path) -> Labels:
    paths = _label_files(folder)
    labels = Labels()
    for name, verdicts in (("pushback", labels.corrections), ("errors", labels.friction)):
        for where, row, verdict in _labelled_rows(paths.get(name), name):
            entry_id = row["entry_id"]
            if verdicts.setdefault(entry_id, verdict) != verdict:
                raise RowenError(f"{where}: {entry_id} was given the opposite label further up.")
            if verdict and name == "errors" and row.get("cause"):
                labels.causes[entry_id] = row["cause"]
    for _, row, verdict in _labelled_rows(paths.get("compactions"), "compactions"):
        key = row["summary_id"], row["entry_id"]
        labels.losses[key] = verdict or labels.losses.get(key, False)
    if "pushback" in paths:
        labels.turns = _read_turns(paths["pushback"])
    if "specstory" in paths:
        labels.openings = _read_openings(paths["specstory"])
    return labels


def _read_openings(path: Path) -> list[Opening]:
    verdicts = {where: verdict for where, _, verdict in _labelled_rows(path, "specstory")}
    openings = []
    for where, row in _read_rows(path, FILES["specstory"][0]):
        if row.get("label") or row.get("lesson_key"):
            _require_cells(where, row, ("project", "file", "opening"))
            named = row["project"], row["file"], row["opening"]
            openings.append(Opening(*named, verdicts.get(where), row.get("lesson_key") or None))
    return openings


def _read_turns(path: Path) -> list[Turn]:
    columns = FILES["pushback"][0]
    _, _, header = _find_header(_lines(path), columns, path)
    if not set(LESSON_COLUMNS) <= set(header):
        return []
    turns: dict[str, Turn] = {}
    for where, row in _read_rows(path, columns):
        if not (row.get("label") or row.get("lesson_key")):
            continue
        _require_cells(where, row, ("entry_id", "project", "session_id"))
        key = row.get("lesson_key") or None
        turn = Turn(row["entry_id"], row["session_id"], row["project"], key)
        if turns.setdefault(turn.entry_id, turn).key != key:
            raise RowenError(f"{where}: {turn.entry_id} was given another lesson_key further up.")
    return list(turns.values())


def _label_files(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise RowenError(f"{folder} is not a folder. --labels names the folder of label files.")
    paths: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        name = path.stem.lower()
        if name in FILES and path.suffix.lower() in (".tsv", ".csv", ".txt"):
            if name in paths:
                raise RowenError(f"{folder} has both {paths[name].name} and {path.name}. Keep one.")
            paths[name] = path
    if not paths:
        wanted = ", ".join(f"{name}.tsv" for name in FILES)
        raise RowenError(f"{folder} has none of {wanted}. See docs/accuracy.md.")
    return paths


def _labelled_rows(path: Path | None, name: str) -> Iterator[tuple[str, dict[str, str], bool]]:
    """Each labelled row: where it is, its cells, and whether its label is the positive one."""
    columns, positive, negative = FILES[name]
    for where, row in _read_rows(path, columns) if path else ():
        # A row that is still to be labelled counts as unsure.
        if row.get("label", "") in ("unsure", ""):
            continue
        if row["label"] not in (positive, negative):
            raise RowenError(
                f"{where}: the label {row['label']!r} is not {positive}, {negative} or unsure."
            )
        _require_cells(where, row, columns)
        yield where, row, row["label"] == positive


def _require_cells(where: str, row: dict[str, str], columns: tuple[str, ...]) -> None:
    if missing := [column for column in columns if not row.get(column)]:
        raise RowenError(f"{where}: {missing[0]} is empty.")


def _lines(path: Path) -> list[str]:
    return io.StringIO(read_text(path), newline=None).readlines()


def _read_rows(path: Path, columns: tuple[str, ...]) -> Iterator[tuple[str, dict[str, str]]]:
    """The rows under the first line that names the columns, in lower case."""
    lines = _lines(path)
    start, delimiter, header = _find_header(lines, columns, path)
    reader = csv.reader(lines[start:], delimiter=delimiter)
    try:
        for cells in reader:
            where = f"{path}, line {start + reader.line_num}"
            if any("\n" in cell and cell.count(delimiter) > 1 for cell in cells):
                raise RowenError(f"{where}: a quotation mark that opens a cell is never closed.")
            if list(map(_column_name, cells)) != header and not "".join(cells).startswith("#"):
                yield where, dict(zip(header, (c.strip().lower() for c in cells), strict=False))
    except csv.Error as error:
        raise RowenError(f"{path}, line {start + reader.line_num}: {error}.") from None


def _find_header(
    lines: list[str], columns: tuple[str, ...], path: Path
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines, 1):
        for delimiter in DELIMITERS:
            header = [_column_name(cell) for cell in line.split(delimiter)]
            if set(columns) <= set(header):
                return number, delimiter, header
    raise RowenError(f"{path} has no header with the columns {', '.join(columns)}.")


def _column_name(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", cell.lower()))


def export_labels(register: Register, folder: Path) -> dict[str, int]:
    """Each occurrence of a decided finding is a row. Returns each file's number of rows."""
    for name in LABEL_QUERIES:
        if (folder / name).exists():
            raise RowenError(f"{folder / name} already exists. Name another folder.")
    counts = {}
    with register.read() as db:
        for name in LABEL_QUERIES:
            header, decided = decided_labels(db, name)
            # One entry can hold several events, and a file gives it one label.
            rows = {row[: header.index("label")]: row for row in decided}
            lines = ("\t".join(map(_as_cell, row)) + "\n" for row in (header, *rows.values()))
            write_atomically(folder / name, "".join(lines))
            counts[name] = len(rows)
    return counts


def _as_cell(text: str) -> str:
    """Without a tab, a line end or an opening quotation mark, a cell needs no quoting."""
    return str(inert(printable(one_line(text)).lstrip('"')))
