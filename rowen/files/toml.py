"""TOML as people type it."""

import re
import tomllib
from collections.abc import Iterable
from typing import Any

from rowen.errors import RowenError


class BadToml(RowenError):
    """A file that cannot be used as it is written. The caller adds its name."""


def read_toml(text: str, table: str) -> dict[str, Any]:
    """`table` is what the file lists, for the remedy that an error gives."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        remedy = _remedy(text, str(error), table)
        raise BadToml(f"This is not valid TOML: {error}.{remedy}") from None


def toml_value(value: bool | str | Iterable[str]) -> str:
    import tomlkit  # A hook only reads.

    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return f"[{', '.join(map(toml_value, value))}]"
    is_literal = "\\" in value and "'" not in value and value.isprintable()
    return tomlkit.string(value, literal=is_literal).as_string()


def _remedy(text: str, error: str, table: str) -> str:
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    if re.search("[=[,] *[“”‘’]", line):
        return " The line has curly quotes: type straight ones."
    if "\xa0" in line:
        return " The line has a no-break space: type a plain one."
    if line.startswith("```"):
        return " Take out the lines of backticks."
    if "\\" in line and '"' in line:
        return " Put a pattern that has a backslash between single quotes."
    if "twice" in error or "overwrite" in error:
        return f" Begin each {table} with [[{table}]], and give each key once."
    return ""
