"""Friction: failures that a note or a change of set-up would prevent, and retry loops."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence

from msgspec.structs import replace

from rowen.schemas.events import Event
from rowen.schemas.findings import Candidate, Wording
from rowen.schemas.lineage import Lineage
from rowen.tasks.harvest.detectors.commands import (
    PROBES,
    VIEWERS,
    is_culprit,
    main_step,
    only_runs,
    operation_name,
    program_name,
    split_steps,
)
from rowen.tasks.harvest.detectors.failures import Failure, diagnose, tool_name
from rowen.tasks.harvest.detectors.quoting import line_at

NEARBY_EVENTS = 120

WORKAROUND_CALLS = 5
READ_CHARACTERS = 400
LAUNCHERS = frozenset({"python", "python3", "-m", "npx", "run", "exec"})
# Redirections and `| head`, which only shape a command's output.
TRAILER = re.compile(r"(?: 2>&1| 2>/dev/null)?(?: ?\| ?(?:head|tail)\b[^|;&]*)?$")
# A workaround is shown to agents, so it is one short line with no URL, pipe or substitution.
SHOWABLE = re.compile(r"(?!.*://)(?:[\w ./:=@,+*'\"\\-]|&&){1,100}", re.ASCII)

FAILURES_IN_A_LOOP = 3


def friction(lineage: Lineage) -> Iterator[Candidate]:
    for thread in lineage.threads.values():
        failed_calls = {
            event.call_id or ""
            for event in thread
            if _is_failure(event) or event.kind == "rejection"
        }
        for at, event in enumerate(thread):
            if not _is_failure(event) or event.form == "collateral":
                continue
            # Without its call the cause could change when the call arrives.
            call = lineage.call_of(event) or (None if event.call_id else replace(event, text=""))
            earlier = thread[max(0, at - NEARBY_EVENTS) : at]
            if call and (failure := diagnose(event, call, earlier)):
                later = thread[at + 1 : at + NEARBY_EVENTS]
                yield _failure_candidate(lineage, event, call, failure, later, failed_calls)


def _is_failure(event: Event) -> bool:
    return event.kind == "tool_error" or event.form == "diagnostic"


def _failure_candidate(
    lineage: Lineage,
    error: Event,
    call: Event,
    failure: Failure,
    later: Sequence[Event],
    failed_calls: set[str],
) -> Candidate:
    wording, related, confidence = failure.wording, [call.event_id] if call.text else [], 0.8
    may_have_workaround = wording.instructive and call.action == "shell"
    if may_have_workaround and (workaround := _find_workaround(call, failure, later, failed_calls)):
        working_call, command = workaround
        advice = wording.how_to_apply.partition(";")[0].rstrip(".")
        wording = replace(wording, how_to_apply=f"{advice}; `{command}` worked.")
        related, confidence = [*related, working_call.event_id], 1.0
    return lineage.candidate(
        error,
        "friction",
        failure.cause,
        line_at(error.text, failure.at),
        wording,
        confidence=confidence,
        related_event_ids=related,
    )


def _find_workaround(
    failed: Event, failure: Failure, later: Sequence[Event], failed_calls: Container[str]
) -> tuple[Event, str] | None:
    """A call that soon ran the same operation another way, without error, and its command."""
    culprit = failure.culprit
    step = main_step(failed.text, culprit)
    # The last event of a transcript may be a call that has yet to fail.
    calls = [event for event in later[:-1] if event.kind == "tool_call" and event.action == "shell"]
    for call in calls[:WORKAROUND_CALLS] if step else []:
        command = _chain_up_to(step, culprit, call.text[:READ_CHARACTERS])
        if call.event_id in failed_calls or not SHOWABLE.fullmatch(command):
            continue
        is_another_way = set(command.split()) - set(failed.text.split()) or (
            culprit and not any(is_culprit(word, culprit) for word in command.split())
        )
        if is_another_way and re.search(failure.workaround, command):
            return call, command
    return None


def _chain_up_to(failed: list[str], culprit: str, command: str) -> str:
    """A chain of commands as far as the one that repeats the failed step, if any does."""
    links = command.split(" && ")
    for count, link in enumerate(links, 1):
        if any(_is_same_step(failed, other, culprit) for other in split_steps(link)):
            return TRAILER.sub("", " && ".join(links[:count]).strip())
    return ""


def _is_same_step(failed: list[str], other: list[str], culprit: str) -> bool:
    """Whether a step has every word of the failed one, but for what was at fault."""
    if program_name(other) in {"echo", *PROBES} - {program_name(failed)}:
        return False
    # `pip install pytest` has every word of a bare `pytest`, and does something else.
    if {"install", "add"} & set(other) - set(failed):
        return False
    kept = {word for word in failed if not is_culprit(word, culprit)} - LAUNCHERS
    if kept <= {"--version", "-v", "--help"}:
        return bool(culprit) and any(culprit in word for word in other)
    return {word.strip("'\"") for word in kept} <= {word.strip("'\"") for word in other}


def retry_loops(lineage: Lineage) -> Iterator[Candidate]:
    """Cites the call, since its error may be evidence of a cause of its own."""
    for thread in lineage.threads.values():
        failures: Counter[tuple[str | None, str]] = Counter()
        for event in thread:
            if event.kind == "tool_error" and event.form != "collateral":
                call = lineage.call_of(event)
                if call and call.text.strip():
                    failures[call.tool, call.text] += 1
                    if failures[call.tool, call.text] == FAILURES_IN_A_LOOP:
                        yield _loop_candidate(lineage, call, event)
            elif failures and (event.tool, event.text) not in failures and _may_change(event):
                failures.clear()


def _may_change(event: Event) -> bool:
    """Whether a retry after this event could go differently."""
    if event.kind != "tool_call":
        return event.kind in ("prompt", "notice")
    if event.action == "shell":
        return ">" in event.text or not only_runs(event.text, PROBES | VIEWERS | {"sleep"})
    return event.action not in ("read", "search")


def _loop_candidate(lineage: Lineage, call: Event, error: Event) -> Candidate:
    step = main_step(call.text) if call.action == "shell" else []
    operation = (step and operation_name(step)) or call.action or tool_name(call)
    wording = Wording(
        f"A failing `{operation}` call is retried with nothing changed",
        f"It failed {FAILURES_IN_A_LOOP} times in a row, with no other change in between.",
        f"When `{operation}` fails twice, stop and find the cause before you try it again.",
        instructive=call.action == "shell",
    )
    return lineage.candidate(
        call,
        "friction",
        f"retry-loop:{operation}",
        line_at(call.text),
        wording,
        confidence=0.7,
        related_event_ids=[error.event_id],
    )
