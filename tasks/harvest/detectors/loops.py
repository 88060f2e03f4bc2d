"""Retry loops: one call fails again and again, with nothing changed in between."""

from collections import Counter
from collections.abc import Iterator

from rowen.schemas.events import Event
from rowen.schemas.findings import Candidate, Wording
from rowen.schemas.lineage import Lineage
from rowen.tasks.harvest.detectors.commands import (
    PROBES,
    VIEWERS,
    main_step,
    only_runs,
    operation_of,
)
from rowen.tasks.harvest.detectors.friction import tool_name
from rowen.tasks.harvest.detectors.quoting import line_at

FAILURES_IN_A_LOOP = 3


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
                        yield loop(lineage, call, event)
            elif failures and (event.tool, event.text) not in failures and may_change(event):
                failures.clear()


def may_change(event: Event) -> bool:
    """Whether a retry after this event could go differently."""
    if event.kind != "tool_call":
        return event.kind == "prompt"
    if event.action == "shell":
        return ">" in event.text or not only_runs(event.text, PROBES | VIEWERS | {"sleep"})
    return event.action not in ("read", "search")


def loop(lineage: Lineage, call: Event, error: Event) -> Candidate:
    step = main_step(call.text) if call.action == "shell" else []
    operation = (step and operation_of(step)) or call.action or tool_name(call)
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
