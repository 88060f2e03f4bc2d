"""Settling the writes that earlier runs left in doubt. It only asks, and never sends."""

import time
from collections.abc import Sequence
from contextlib import closing

from msgspec.structs import replace

from rowen.engine.dag import task
from rowen.home import Home
from rowen.schemas.memories import UNKNOWN, Answer, Attempt, Result
from rowen.tasks.remember.config import Config
from rowen.tasks.remember.embedded import Embedded
from rowen.tasks.remember.hosted import Platform
from rowen.tasks.remember.ledger import Ledger, timestamp
from rowen.tasks.remember.summarise import result_of

NO_KEY = "It was sent to the Platform. Set V3_MEM0_API_KEY to ask about it."
NO_TRACE = (
    "mem0 shows no trace of it, which does not prove that it is not there. "
    "If you are sure, send it again with --again REASON."
)


@task
def settle(ledger: Ledger, home: Home, config: Config) -> list[Result]:
    unsettled = ledger.unsettled()
    embedded = [attempt for attempt in unsettled if attempt.store == "embedded"]
    hosted = [attempt for attempt in unsettled if attempt.store == "platform"]
    if embedded:
        with closing(Embedded(home)) as store:
            for attempt in embedded:
                enter(ledger, attempt, store.look_for(attempt.payload))
    if hosted and not config.api_key:
        return [*map(result_of, embedded), *(replace(result_of(a), error=NO_KEY) for a in hosted)]
    if hosted:
        with closing(Platform(home, config)) as platform:
            settle_hosted(hosted, ledger, platform, config.poll_seconds)
    return [result_of(attempt) for attempt in unsettled]


def settle_hosted(
    attempts: Sequence[Attempt], ledger: Ledger, platform: Platform, seconds: float
) -> None:
    """The events run side by side, so they share one wait."""
    deadline = time.monotonic() + seconds
    for attempt in attempts:
        answer = None
        if attempt.event_id:
            answer = platform.follow(attempt.event_id, deadline - time.monotonic())
        if answer is None or answer.status == UNKNOWN:
            answer = platform.look_for(attempt.payload)
        enter(ledger, attempt, answer or Answer(UNKNOWN, error=NO_TRACE, in_doubt=True))


def enter(ledger: Ledger, attempt: Attempt, answer: Answer) -> None:
    if not answer.in_doubt:
        attempt.resolved_at = timestamp()
    ledger.update(attempt, answer)
