"""Naming the JSONL files that no reader knows. They are not read, and have no row."""

from collections.abc import Sequence

from rowen.agents.ids import digest
from rowen.files import write_atomically
from rowen.home import Home

FILES_NAMED = 10


def passed_over_warnings(paths: Sequence[str]) -> list[str]:
    named = sorted(paths)[:FILES_NAMED]
    warnings = [f"{path} gave no event: its format is not one that Rowen reads." for path in named]
    if more := len(paths) - len(named):
        warnings.append(f"Nor did {more:,} more JSONL files.")
    return warnings


def newly_passed_over(home: Home, paths: Sequence[str]) -> list[str]:
    """Those that no earlier harvest has met. They are noted, so that each is reported once."""
    if not paths:
        return []
    noted = set(home.passed_over.read_text().split()) if home.passed_over.exists() else set()
    new = {key: path for path in paths if (key := digest(ascii(path))) not in noted}
    if new:
        home.feed.mkdir(exist_ok=True)
        write_atomically(home.passed_over, "\n".join(sorted({*noted, *new})).encode())
    return list(new.values())
