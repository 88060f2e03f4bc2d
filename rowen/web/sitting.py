"""What the app remembers until it exits: the steps to undo, the Inbox's round, the harvest."""

import itertools
import secrets
import threading
from collections.abc import Sequence
from typing import NamedTuple

from starlette.requests import Request

from rowen.debrief.steps import GuardChange
from rowen.schemas.decisions import Decision
from rowen.web.harvester import Job

# About two minutes of reading.
ROUND_SIZE = 12


class Step(NamedTuple):
    outcome: str
    """Such as `accepted`."""
    page: str
    """Where it was taken, and so where an undo leads."""
    item: str | None = None
    """Its finding, if it was taken in the Inbox."""
    change: Decision | GuardChange | None = None


class Sitting:
    def __init__(self) -> None:
        self.steps: dict[int, Step] = {}
        self.outcomes: dict[str, str] = {}
        """By item of the current rounds."""
        self.job: Job | None = None
        """The latest that Harvest now started."""
        self._rounds: dict[str | None, list[str]] = {}
        self._seen_before: set[str] = set()
        # A page that an earlier run left open must not name one of this run's steps.
        self._numbers = itertools.count(1 + secrets.randbits(48))
        self._lock = threading.Lock()

    def note(self, step: Step) -> int:
        with self._lock:
            self.steps[number := next(self._numbers)] = step
            if step.item:
                self.outcomes[step.item] = step.outcome
            return number

    def forget(self, number: int) -> None:
        with self._lock:
            if (step := self.steps.pop(number, None)) and step.item:
                self.outcomes.pop(step.item, None)
                self._seen_before.discard(step.item)

    def latest_in_inbox(self) -> int | None:
        with self._lock:
            return max((number for number, step in self.steps.items() if step.item), default=None)

    def round_of(self, project: str | None, waiting: Sequence[str]) -> list[str]:
        """The items of a filter's round, handled or not. `waiting` is best first.

        Every decision changes the ranks, and lets another suggestion in. A round keeps its items
        and their order, so that it comes to an end.
        """
        with self._lock:
            current = {*waiting, *self.outcomes}
            kept = [item for item in self._rounds.get(project, ()) if item in current]
            fresh = sorted(waiting, key=self._seen_before.__contains__)
            self._rounds[project] = items = list(dict.fromkeys([*kept, *fresh]))[:ROUND_SIZE]
            return items

    def end_round(self, project: str | None) -> None:
        """What was skipped goes behind all that has not been seen."""
        with self._lock:
            for item in self._rounds.pop(project, ()):
                if self.outcomes.pop(item, None):
                    self._seen_before.add(item)


def sitting_of(request: Request) -> Sitting:
    sitting: Sitting = request.app.state.sitting
    return sitting
