"""A harvest as a child process, so that the app stays quick and never imports Prefect."""

import os
import re
import subprocess
import tempfile
import weakref
from datetime import timedelta
from typing import IO, NamedTuple

import msgspec

from rowen import clock
from rowen.feed.end import ROWEN
from rowen.home import Home
from rowen.home.settings import NO_MODEL, Models
from rowen.schemas.harvest import Summary

PROGRESS = re.compile(r"^(\w+): (\d+) of (\d+)\n", re.MULTILINE)
MAX_COMPLAINT_LINES = 5
# Sessions go on, so what there is to read grows.
PRICE_LASTS = timedelta(hours=1)


class Step(NamedTuple):
    name: str
    done: int
    total: int


class Job:
    """One run of `rowen harvest`. It writes to files, so it can finish after the app has gone."""

    def __init__(self, home: Home, folder: str, models: Models | None, is_pricing: bool) -> None:
        """With no `folder`, the agents' usual ones are read. With no `models`, none is called."""
        self.id = os.urandom(8).hex()
        self.folder, self.models, self.is_pricing = folder, models, is_pricing
        self.started_at = clock.now()
        self.was_stopped = False
        self._out, self._err = self._log(), self._log()
        command = [*ROWEN, "harvest", "--home", str(home.path), "--json", "--show-progress"]
        command += [os.path.abspath(os.path.expanduser(folder))] if folder else []
        command += ["--budget", str(models.budget_usd)] if models else ["--model", NO_MODEL]
        command += ["--dry-run"] if is_pricing else []
        self._process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=self._out, stderr=self._err
        )

    def _log(self) -> IO[bytes]:
        # The child appends, so reading from the top does not move its place.
        file = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def is_running(self) -> bool:
        return self._process.poll() is None

    def is_price_of(self, job_id: str, models: Models | None) -> bool:
        """Whether it is that dry run, has ended well of late, and priced these very settings."""
        is_same = self.is_pricing and (self.id, self.models) == (job_id, models)
        return is_same and clock.now() - self.started_at < PRICE_LASTS and bool(self.summary())

    def stop(self) -> None:
        """The harvest unwinds, and keeps what it has finished."""
        if self.is_running():
            self.was_stopped = True
            self._process.terminate()

    def step(self) -> Step | None:
        steps = PROGRESS.findall(_text(self._err))
        return Step(steps[-1][0], int(steps[-1][1]), int(steps[-1][2])) if steps else None

    def summary(self) -> Summary | None:
        """None until it has ended, and if it was stopped or could not run."""
        try:
            return (
                None if self.is_running() else msgspec.json.decode(_text(self._out), type=Summary)
            )
        except msgspec.DecodeError:
            return None

    def complaint(self) -> str:
        lines = PROGRESS.sub("", _text(self._err)).splitlines()[-MAX_COMPLAINT_LINES:]
        said = "\n".join(line.removeprefix("rowen: ") for line in lines)
        return said or f"It ended with exit code {self._process.returncode}."


def _text(log: IO[bytes]) -> str:
    log.seek(0)
    return log.read().decode(errors="replace").replace("\r\n", "\n")
