"""Writing to mem0. A fact is sent only when the ledger shows that it cannot be there yet."""

import time
from contextlib import ExitStack, closing
from functools import cache

from msgspec.structs import replace

from rowen.engine.dag import task
from rowen.home import Home
from rowen.schemas.memories import (
    DUPLICATE,
    ERROR,
    TIMEOUT,
    UNKNOWN,
    Answer,
    Attempt,
    Batch,
    Draft,
    Result,
    Written,
)
from rowen.tasks.remember.config import Config, without_secrets
from rowen.tasks.remember.embedded import Embedded
from rowen.tasks.remember.hosted import Platform
from rowen.tasks.remember.ledger import Ledger, fact_keys, timestamp
from rowen.tasks.remember.report import to_result
from rowen.tasks.remember.stores import Unreachable

Store = Platform | Embedded | Unreachable
NO_KEY = "It was sent to the Platform. Set V3_MEM0_API_KEY to ask about it."
NO_TRACE = (
    "mem0 shows no trace of it, which does not prove that it is not there. "
    "If you are sure, send it again with --again REASON."
)


@task
def write(batch: Batch, home: Home, config: Config, again: str | None) -> Written:
    """Write in order, and go on after a failure. Nothing is tried twice."""
    ledger, again = Ledger(home), without_secrets(again, config)
    this_run: dict[str, Attempt] = {}
    results = []
    with ExitStack() as stack:
        # Opened when there is first something to send, and only once, even if that fails.
        store = cache(lambda: _open_store(home, config, stack))
        for draft in batch.drafts:
            keys = fact_keys(draft, config.store)
            earlier = ledger.earlier_attempt(keys)
            if same := next((this_run[key] for key in keys if key in this_run), None):
                results.append(_not_sent(same))
            elif earlier and _holds_back(earlier, again):
                results.append(_not_sent(earlier))
            else:
                attempt = _send(store(), ledger, config, draft, again if earlier else None)
                this_run |= dict.fromkeys(keys, attempt)
                results.append(to_result(attempt))
    return Written(results, len(ledger.unsettled()))


def _open_store(home: Home, config: Config, stack: ExitStack) -> Store:
    try:
        store = Platform(home, config) if config.api_key else Embedded(home)
    except Unreachable as error:
        return error
    return stack.enter_context(closing(store))


def _send(store: Store, ledger: Ledger, config: Config, draft: Draft, again: str | None) -> Attempt:
    # Until an answer replaces it, this is the line that a crash would leave behind.
    attempt = Attempt(
        ts=timestamp(),
        ok=False,
        status=UNKNOWN,
        in_doubt=True,
        payload=draft.payload,
        ms=0,
        store=config.store,
        fact_keys=fact_keys(draft, config.store),
        again=again,
    )
    if isinstance(store, Unreachable):
        attempt = replace(attempt, status=ERROR, error=str(store), in_doubt=False)
        ledger.add(attempt)
        return attempt
    ledger.add(attempt)
    started = time.monotonic()
    answer = store.send(draft.payload)
    if isinstance(store, Platform) and answer.in_doubt and answer.event_id:
        ledger.update(attempt, answer)
        answer = store.follow(answer.event_id, config.poll_seconds)
        if answer.in_doubt:
            answer = replace(answer, status=TIMEOUT)
    attempt.ms = round(1000 * (time.monotonic() - started))
    ledger.update(attempt, answer)
    return attempt


def _holds_back(earlier: Attempt, again: str | None) -> bool:
    """Even `--again` does not resend a write that timed out, since it may still be running."""
    return not again or earlier.status == TIMEOUT


def _not_sent(earlier: Attempt) -> Result:
    result = replace(to_result(earlier), ms=0)
    if earlier.ok:
        return replace(result, status=DUPLICATE)
    if earlier.in_doubt:
        return replace(result, error=f"Not sent again: the attempt of {earlier.ts} may be stored.")
    return result


@task
def preview(batch: Batch, home: Home, config: Config, again: str | None, resolve: bool) -> Written:
    """For a dry run: a note on each draft that a real run would hold back."""
    ledger, notes = Ledger(home), []
    seen: set[str] = set()
    for index, draft in enumerate(batch.drafts):
        keys = fact_keys(draft, config.store)
        earlier = ledger.earlier_attempt(keys)
        if earlier and _holds_back(earlier, again):
            notes.append(f"[{index}] Would not be sent: {earlier.status} at {earlier.ts}.")
        elif seen.intersection(keys):
            notes.append(f"[{index}] Would not be sent: it repeats another in this batch.")
        seen.update(keys)
    unsettled = ledger.unsettled()
    return Written([to_result(each) for each in unsettled if resolve], len(unsettled), notes)


@task
def settle(home: Home, config: Config) -> Written:
    """Ask the store about the writes that earlier runs left in doubt. Nothing is sent."""
    ledger = Ledger(home)
    unsettled = ledger.unsettled()
    embedded = [attempt for attempt in unsettled if attempt.store == "embedded"]
    hosted = [attempt for attempt in unsettled if attempt.store == "platform"]
    if embedded:
        with closing(Embedded(home)) as store:
            for attempt in embedded:
                _record_answer(ledger, attempt, store.look_for(attempt.payload))
    if hosted and not config.api_key:
        unasked = [replace(to_result(attempt), error=NO_KEY) for attempt in hosted]
        return Written([*map(to_result, embedded), *unasked], len(ledger.unsettled()))
    if hosted:
        with closing(Platform(home, config)) as platform:
            # The events run side by side, so they share one wait.
            deadline = time.monotonic() + config.poll_seconds
            for attempt in hosted:
                _record_answer(ledger, attempt, _ask_platform(platform, attempt, deadline))
    return Written([to_result(attempt) for attempt in unsettled], len(ledger.unsettled()))


def _ask_platform(platform: Platform, attempt: Attempt, deadline: float) -> Answer:
    if attempt.event_id:
        answer = platform.follow(attempt.event_id, deadline - time.monotonic())
        if answer.status != UNKNOWN:
            return answer
    return platform.look_for(attempt.payload) or Answer(UNKNOWN, error=NO_TRACE, in_doubt=True)


def _record_answer(ledger: Ledger, attempt: Attempt, answer: Answer) -> None:
    if not answer.in_doubt:
        attempt.resolved_at = timestamp()
    ledger.update(attempt, answer)
