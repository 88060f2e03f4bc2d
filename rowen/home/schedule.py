"""When scheduled runs are due, and how to find the `rowen serve` that runs them."""

import hashlib
import socket
from datetime import datetime, timedelta
from itertools import islice, pairwise, takewhile
from pathlib import Path

import msgspec
from cronsim import CronSim, CronSimError
from msgspec import Struct

from rowen import clock
from rowen.errors import UsageError
from rowen.home import Home
from rowen.home.locks import LockHeld, hold

SHORTEST, LONGEST = timedelta(minutes=1), timedelta(weeks=52)
# More than a week of the densest cron line, and two leap days of the sparsest.
FIRINGS_EXAMINED, SPAN_EXAMINED = 11_000, timedelta(days=9 * 366)


class Schedule(Struct, frozen=True):
    cadence: timedelta
    """The longest wait between two runs."""
    cron: str | None = None
    """In the machine's time zone. Without it, runs are a `cadence` apart."""

    @property
    def hours(self) -> float:
        return round(self.cadence / timedelta(hours=1), 4)

    def __str__(self) -> str:
        return CronSim(self.cron, clock.now()).explain() if self.cron else f"Every {self.hours:g} h"


def every(age: str) -> Schedule:
    try:
        interval = clock.parse_age(age)
    except (OverflowError, ValueError):
        interval = None
    if not (interval and SHORTEST <= interval <= LONGEST):
        raise UsageError(f"--every takes 1m to 52w, written as 90m, 4h, 1d or 2w, not {age!r}.")
    return Schedule(interval)


def on_cron(line: str) -> Schedule:
    fields = line.split()
    try:
        if len(fields) != 5:
            raise CronSimError("It needs five fields")
        now = clock.now()
        coming = takewhile(lambda firing: firing < now + SPAN_EXAMINED, CronSim(line, now))
        firings: list[datetime] = list(islice(coming, FIRINGS_EXAMINED))
        if len(firings) < 2:
            raise CronSimError("It never comes due")
    except CronSimError as error:
        raise UsageError(f"--cron {line!r}: {error}. An example: '0 9,17 * * 1-5'.") from None
    return Schedule(max(later - earlier for earlier, later in pairwise(firings)), " ".join(fields))


class Serving(Struct):
    """What a running `rowen serve` leaves in the home for other commands."""

    api_url: str
    is_own_server: bool


def deployment_name(home: Home) -> str:
    """Of its own for each home and machine, since several may share a server."""
    place = socket.gethostname().encode() + bytes(home.path.resolve())
    return f"rowen-{hashlib.sha256(place).hexdigest()[:8]}"


def prefect_folder(home: Home) -> Path:
    return home.path / "prefect"


def password_file(home: Home) -> Path:
    return prefect_folder(home) / "password"


def serving_file(home: Home) -> Path:
    return prefect_folder(home) / "serving.json"


def serving(home: Home) -> Serving | None:
    """None unless `rowen serve` is running. One that was killed leaves its file, but no lock."""
    try:
        left = serving_file(home).read_bytes()
        with hold(home, "serve", wait_seconds=0):
            return None
    except FileNotFoundError:
        return None
    except LockHeld:
        # A new `rowen serve` removes a killed one's file as soon as it has the lock.
        return msgspec.json.decode(left, type=Serving) if serving_file(home).exists() else None
