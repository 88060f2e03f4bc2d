"""Friction: failures that a note or a change of set-up would prevent, and retry loops."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from rowen.schemas.events import Event
from rowen.schemas.findings import REFUTED, Candidate, Wording
from rowen.schemas.lineage import Lineage
from rowen.tasks.harvest.detectors.commands import (
    PROBES,
    VIEWERS,
    main_step,
    only_runs,
    operation_name,
)
from rowen.tasks.harvest.detectors.failures import Failure, diagnose, is_failure, tool_name
from rowen.tasks.harvest.detectors.fixes import History, Verdict
from rowen.tasks.harvest.detectors.quoting import line_at
from rowen.tasks.harvest.detectors.triggers import telling_line

NEARBY_EVENTS = 120
FAILURES_IN_A_LOOP = 3
# A finding takes the wording of its surest candidate, so a fix from any session is told.
SELF_CORRECTING, UNFIXED, FIXED = 0.7, 0.8, 1.0


def friction(lineage: Lineage) -> Iterator[Candidate]:
    """The cause rests on earlier events alone. Only the wording changes as a session grows."""
    history = History(lineage)
    for thread in lineage.threads.values():
        for at, event in enumerate(thread):
            if not is_failure(event) or event.form == "collateral":
                continue
            # Without its call the cause could change when the call arrives.
            call = lineage.call_of(event) or (None if event.call_id else replace(event, text=""))
            earlier = thread[max(0, at - NEARBY_EVENTS) : at]
            if call and (failure := diagnose(event, call, earlier)):
                verdict = history.judge(event, call, failure, thread[at + 1 : at + NEARBY_EVENTS])
                yield _failure_candidate(lineage, event, call, failure, verdict)


def _failure_candidate(
    lineage: Lineage, error: Event, call: Event, failure: Failure, verdict: Verdict
) -> Candidate:
    wording, related = failure.wording, [call.event_id] if call.text else []
    confidence = SELF_CORRECTING if failure.is_self_correcting else UNFIXED
    at = failure.at
    if verdict.fix:
        at = at if failure.is_known else telling_line(error.text, at, verdict.fix.advice)
        wording = replace(wording, how_to_apply=verdict.fix.advice, instructive=True)
        related, confidence = [*related, verdict.fix.call.event_id], FIXED
    elif verdict.is_refuted:
        wording = replace(wording, why=f"{wording.why} At another time, the same thing worked.")
        confidence = REFUTED
    candidate = lineage.candidate(
        error,
        "friction",
        failure.cause,
        line_at(error.text, at),
        wording,
        confidence=confidence,
        related_event_ids=related,
    )
    # A trigger that misses its own error would take the fix from the briefing, and never tell it.
    if verdict.fix and verdict.fix.trigger.fits(call.text, error.text, candidate.quote):
        program, words, unless = verdict.fix.trigger
        return replace(candidate, failed_program=program, failed_words=words, sign_of_fix=unless)
    return candidate


def retry_loops(lineage: Lineage) -> Iterator[Candidate]:
    """Cites the call. Its error is evidence of a cause of its own, which carries any fix."""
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
        instructive=False,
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
