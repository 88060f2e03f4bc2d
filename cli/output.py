"""Printing. Results go to stdout, warnings to stderr, and neither carries control codes."""

import sys
from collections.abc import Sequence
from functools import cache

from rowen.text import clip, one_line, printable

TYPE_CHECKING = False  # Importing `typing` would slow every command.
if TYPE_CHECKING:
    from msgspec import Struct

NARROWEST_COLUMN = 20


def say(text: str = "") -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)


def exit_code_after(problems: Sequence[str]) -> int:
    """Warn of each problem. Any makes the command a partial failure."""
    for problem in problems:
        warn(f"rowen: {problem}")
    return 1 if problems else 0


def say_json(value: object) -> None:
    """Print records, rows or plain values as JSON. Times are ISO 8601, in UTC."""
    import json

    print(json.dumps(value, indent=2, default=_as_json))


def _as_json(value: object) -> object:
    from datetime import date, datetime
    from decimal import Decimal

    import msgspec

    if isinstance(value, datetime):
        return value.isoformat() + ("" if value.tzinfo else "Z")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, msgspec.Struct):
        return fields(value)
    return msgspec.to_builtins(value, enc_hook=str)


def fields(record: "Struct") -> dict[str, object]:
    """A record's fields under their JSON names."""
    names = zip(record.__struct_encode_fields__, record.__struct_fields__, strict=True)
    return {key: getattr(record, name) for key, name in names}


@cache  # Most cells of a long table are repeats.
def _as_cell(text: str) -> str:
    return printable(one_line(text))


def say_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Aligned columns. On a terminal the widest are clipped, so that a row stays on one line."""
    cells = [
        ["" if value is None else _as_cell(str(value)) for value in row]
        for row in (headings, *rows)
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if sys.stdout.isatty():
        import shutil

        room = shutil.get_terminal_size().columns - 2 * (len(widths) - 1)
        widths = [min(width, max(room, NARROWEST_COLUMN)) for width in widths]
        while sum(widths) > room and max(widths) > NARROWEST_COLUMN:
            widths[widths.index(max(widths))] -= 1
    for row in cells:
        padded = (clip(cell, width).ljust(width) for cell, width in zip(row, widths, strict=True))
        print("  ".join(padded).rstrip())
