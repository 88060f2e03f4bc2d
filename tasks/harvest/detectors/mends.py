"""Finding the later call that did what a failed command set out to do."""

import re
from collections.abc import Container, Sequence

from rowen.schemas.events import Event
from rowen.tasks.harvest.detectors.commands import (
    PROBES,
    main_step,
    names,
    program_of,
    steps_of,
)

CALLS_TO_MEND = 5
LAUNCHERS = frozenset({"python", "python3", "-m", "npx", "run", "exec"})
# A mend is shown to agents, so it is one short command that fetches and chains nothing.
SHOWABLE = re.compile(r"(?!.*://)[\w ./:=@,+*'\"\\-]{1,100}", re.ASCII)


def mend_of(
    failed: Event, culprit: str, later: Sequence[Event], failed_calls: Container[str]
) -> tuple[Event, str] | None:
    """A call that soon ran the same operation another way, without error, and its command."""
    step = main_step(failed.text, culprit)
    calls = [event for event in later if event.kind == "tool_call" and event.action == "shell"]
    for call in calls[:CALLS_TO_MEND]:
        # The last event of a transcript may be a call that has yet to fail.
        if call.event_id in failed_calls or call is later[-1]:
            continue
        for other in steps_of(call.text):
            command = " ".join(other)
            if is_same_operation(step, other, culprit) and SHOWABLE.fullmatch(command):
                return call, command
    return None


def is_same_operation(failed: list[str], other: list[str], culprit: str) -> bool:
    if not failed or failed == other or program_of(other) in PROBES | {"echo", "cat", "grep"}:
        return False
    kept = [word for word in failed if not names(word, culprit) and word not in LAUNCHERS]
    if not set(kept) <= set(other):
        return False
    # `pip install pytest` shares every word with a bare `pytest`, and does something else.
    if {"install", "add"} & set(other) - set(failed):
        return False
    return bool(kept) or any(culprit in word for word in other)
