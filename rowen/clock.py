"""Times. Inside Rowen every datetime is naive and in UTC, like DuckDB's TIMESTAMP."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rowen.errors import UsageError

AGE = re.compile(r"(\d+)\s*([mhdw])", re.IGNORECASE)
UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
NAIVE_EPOCH = datetime(1970, 1, 1)
EPOCH = NAIVE_EPOCH.replace(tzinfo=UTC)
BELIEVABLE_YEARS = range(1970, 2200)
STOPPED_AT: ContextVar[datetime | None] = ContextVar("stopped_at", default=None)


def now() -> datetime:
    return STOPPED_AT.get() or as_utc(datetime.now(UTC))


@contextmanager
def stopped_at(moment: datetime) -> Iterator[None]:
    """Have `now` answer `moment`, so that the demo can play weeks in seconds."""
    token = STOPPED_AT.set(moment)
    try:
        yield
    finally:
        STOPPED_AT.reset(token)


def as_utc(moment: datetime) -> datetime:
    """A time with no zone is taken to be in UTC already."""
    try:
        # Runs for every record that is read, and `astimezone` with `replace` is far slower.
        return NAIVE_EPOCH + (moment - EPOCH) if moment.tzinfo else moment
    except OverflowError:  # Within hours of either end of the calendar.
        return moment.replace(tzinfo=None)


def believable(moment: datetime | None) -> datetime | None:
    """A record's time in UTC. Programs write the year 1 or 9999 for "no time", which is None."""
    return as_utc(moment) if moment and moment.year in BELIEVABLE_YEARS else None


def modified_at(path: Path) -> datetime | None:
    """When a file was last written; None if there is none."""
    return as_utc(datetime.fromtimestamp(path.stat().st_mtime, UTC)) if path.exists() else None


def epoch_seconds(moment: datetime) -> float:
    return moment.replace(tzinfo=UTC).timestamp()


def parse_age(text: str) -> timedelta | None:
    """`90m`, `4h`, `7d` or `2w`; None for anything else."""
    age = AGE.fullmatch(text.strip())
    return timedelta(**{UNITS[age[2].lower()]: int(age[1])}) if age else None


def parse_moment(text: str) -> datetime:
    """A date, an ISO time, or an age counted back from now."""
    try:
        age = parse_age(text)
        if age is not None:
            return now() - age
        return as_utc(datetime.fromisoformat(text.strip().upper()))
    except (ValueError, OverflowError):
        raise UsageError(
            f"Cannot read {text!r} as a time. Give a date (2026-03-01), an ISO time "
            "(2026-03-01T09:00Z) or an age (90m, 4h, 7d, 2w)."
        ) from None
