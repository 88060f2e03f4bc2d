"""When the last harvest ran, and whether the next is overdue. Hooks use it: no heavy imports."""

import json
import os
import time
from pathlib import Path

from rowen.home import Home


def stamp_file(home: Home) -> Path:
    """The file that holds the cadence. Its modification time is the last harvest's."""
    return home.path / "last_harvest.json"


def cadence_hours(home: Home) -> float | None:
    try:
        return float(json.loads(stamp_file(home).read_bytes())["cadence_hours"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def record_cadence(home: Home, hours: float | None) -> None:
    """Note that a harvest has just run, and how often one is meant to; 0 for no schedule."""
    from rowen.files import write_atomically

    if stamp_file(home).exists() and hours in (None, cadence_hours(home)):
        stamp_file(home).touch()
    else:
        write_atomically(stamp_file(home), json.dumps({"cadence_hours": hours}))


def expect_every(home: Home, hours: float) -> None:
    """Set the cadence ahead of a schedule's first run, keeping the time of the last harvest."""
    last = stamp_file(home).stat().st_mtime if stamp_file(home).exists() else time.time()
    record_cadence(home, hours)
    os.utime(stamp_file(home), (last, last))


def overdue_warning(home: Home) -> str | None:
    cadence = cadence_hours(home)
    if not cadence:
        return None
    hours = (time.time() - stamp_file(home).stat().st_mtime) / 3600
    if hours <= 2 * cadence:
        return None
    return (
        f"Rowen's harvest is overdue: the last was {hours:.1f} hours ago, "
        f"and one is expected every {cadence:g} hours."
    )
