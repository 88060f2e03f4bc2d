"""The one writer. A fact is sent only when the ledger shows that it cannot be there already."""

import time
from contextlib import ExitStack, closing
from functools import cached_property

from msgspec.structs import replace

from rowen.engine.dag import task
from rowen.home import Home
from rowen.schemas.memories import (
    DUPLICATE,
    ERROR,
    TIMEOUT,
    UNKNOWN,
    Attempt,
    Batch,
    Draft,
    Result,
)
from rowen.tasks.remember.config import Config
from rowen.tasks.remember.embedded import Embedded
from rowen.tasks.remember.facts import fact_keys
from rowen.tasks.remember.hosted import Platform
from rowen.tasks.remember.ledger import Ledger, timestamp
from rowen.tasks.remember.privacy import without_secrets
from rowen.tasks.remember.stores import Unreachable
from rowen.tasks.remember.summarise import result_of


@task
def write(
    batch: Batch, ledger: Ledger, home: Home, config: Config, again: str | None
) -> list[Result]:
    """Write in order, and go on after a failure. Nothing is tried twice."""
    with ExitStack() as stack:
        writer = Writer(ledger, home, config, without_secrets(again, config), stack)
        return [writer.write(draft) for draft in batch.drafts]


class Writer:
    def __init__(
        self, ledger: Ledger, home: Home, config: Config, again: str | None, stack: ExitStack
    ) -> None:
        self._ledger = ledger
        self._home = home
        self._config = config
        self._again = again
        self._stack = stack
        self._this_run: dict[str, Attempt] = {}

    def write(self, draft: Draft) -> Result:
        keys = fact_keys(draft, self._config.store)
        if twin := next((self._this_run[key] for key in keys if key in self._this_run), None):
            return not_sent(twin)
        precedent = self._ledger.precedent(keys)
        if precedent and holds_back(precedent, self._again):
            return not_sent(precedent)
        attempt = self._send(draft, keys, self._again if precedent else None)
        self._this_run |= dict.fromkeys(keys, attempt)
        return result_of(attempt)

    def _send(self, draft: Draft, keys: list[str], again: str | None) -> Attempt:
        store = self._store
        # Until an answer replaces it, this is the line that a crash would leave behind.
        attempt = Attempt(
            ts=timestamp(),
            ok=False,
            status=UNKNOWN,
            in_doubt=True,
            payload=draft.payload,
            ms=0,
            store=self._config.store,
            fact_keys=keys,
            again=again,
        )
        if isinstance(store, Unreachable):
            attempt = replace(attempt, status=ERROR, error=str(store), in_doubt=False)
            self._ledger.add(attempt)
            return attempt
        self._ledger.add(attempt)
        started = time.monotonic()
        answer = store.send(draft.payload)
        if isinstance(store, Platform) and answer.in_doubt and answer.event_id:
            self._ledger.update(attempt, answer)
            answer = store.follow(answer.event_id, self._config.poll_seconds)
            if answer.in_doubt:
                answer = replace(answer, status=TIMEOUT)
        attempt.ms = round(1000 * (time.monotonic() - started))
        self._ledger.update(attempt, answer)
        return attempt

    @cached_property
    def _store(self) -> Platform | Embedded | Unreachable:
        """Opened when there is first something to send, and only once, even if that fails."""
        try:
            store = (
                Platform(self._home, self._config) if self._config.api_key else Embedded(self._home)
            )
        except Unreachable as error:
            return error
        self._stack.enter_context(closing(store))
        return store


def holds_back(precedent: Attempt, again: str | None) -> bool:
    """No reason overrules an event that may still be running: `--resolve` comes first."""
    return not again or precedent.status == TIMEOUT


def not_sent(precedent: Attempt) -> Result:
    result = replace(result_of(precedent), ms=0)
    if precedent.ok:
        return replace(result, status=DUPLICATE)
    if precedent.in_doubt:
        return replace(
            result, error=f"Not sent again: the attempt of {precedent.ts} may be stored."
        )
    return result


def preview(batch: Batch, ledger: Ledger, config: Config, again: str | None) -> list[str]:
    """For a dry run: a note on each draft that a real run would hold back."""
    notes = []
    seen: set[str] = set()
    for index, draft in enumerate(batch.drafts):
        keys = fact_keys(draft, config.store)
        precedent = ledger.precedent(keys)
        if precedent and holds_back(precedent, again):
            notes.append(f"[{index}] Would not be sent: {precedent.status} at {precedent.ts}.")
        elif seen.intersection(keys):
            notes.append(f"[{index}] Would not be sent: it repeats another in this batch.")
        seen.update(keys)
    return notes
