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
from rowen.tasks.harvest.detectors.families import Failure

CALLS_TO_MEND = 5
READ_CHARACTERS = 400
LAUNCHERS = frozenset({"python", "python3", "-m", "npx", "run", "exec"})
# What a command has added to it for the agent's convenience.
TRAILER = re.compile(r"(?: 2>&1| 2>/dev/null)?(?: ?\| ?(?:head|tail)\b[^|;&]*)?$")
# A mend is shown to agents, so it is one short line that fetches, pipes and substitutes nothing.
SHOWABLE = re.compile(r"(?!.*://)(?:[\w ./:=@,+*'\"\\-]|&&){1,100}", re.ASCII)


def mend_of(
    failed: Event, failure: Failure, later: Sequence[Event], failed_calls: Container[str]
) -> tuple[Event, str] | None:
    """A call that soon ran the same operation another way, without error, and its command."""
    culprit = failure.culprit
    step = main_step(failed.text, culprit)
    # The last event of a transcript may be a call that has yet to fail.
    calls = [event for event in later[:-1] if event.kind == "tool_call" and event.action == "shell"]
    for call in calls[:CALLS_TO_MEND] if step else []:
        command = up_to(step, culprit, call.text[:READ_CHARACTERS])
        if call.event_id in failed_calls or not SHOWABLE.fullmatch(command):
            continue
        is_another_way = set(command.split()) - set(failed.text.split()) or (
            culprit and not any(names(word, culprit) for word in command.split())
        )
        if is_another_way and re.search(failure.mend, command):
            return call, command
    return None


def up_to(failed: list[str], culprit: str, command: str) -> str:
    """A chain of commands as far as the one that repeats the failed step, if any does."""
    links = command.split(" && ")
    for count, link in enumerate(links, 1):
        if any(is_same(failed, other, culprit) for other in steps_of(link)):
            return TRAILER.sub("", " && ".join(links[:count]).strip())
    return ""


def is_same(failed: list[str], other: list[str], culprit: str) -> bool:
    """Whether a step has every word of the failed one, but for what was at fault."""
    if program_of(other) in {"echo", *PROBES} - {program_of(failed)}:
        return False
    # `pip install pytest` has every word of a bare `pytest`, and does something else.
    if {"install", "add"} & set(other) - set(failed):
        return False
    kept = {word for word in failed if not names(word, culprit)} - LAUNCHERS
    if kept <= {"--version", "-v", "--help"}:
        return bool(culprit) and any(culprit in word for word in other)
    return {word.strip("'\"") for word in kept} <= {word.strip("'\"") for word in other}
