"""Subagents that work for long with little result, or carry on while their calls fail.

No fix shows in either, so they are recorded and not told.
"""

import re
from collections.abc import Iterator, Sequence

from rowen.schemas.events import Event
from rowen.schemas.findings import Candidate, Wording
from rowen.schemas.lineage import Lineage
from rowen.tasks.harvest.detectors.quoting import line_at

MANY_CALLS = 25
MANY_TOKENS = 100_000
SHORT_REPORT_CHARACTERS = 200
# A long report may say "could not find" of any detail; one that failed says so at once.
ADMISSION_CHARACTERS = 300
ADMITS_FAILURE = re.compile(
    r"\b(?:(?:could ?n[o']t|unable to|not able to|failed to) "
    r"(?:find|locate|determine|identify|complete|finish|fix|resolve|reproduce|get)"
    r"|gave up|giving up|ran out of|found nothing|no luck|inconclusive|max(?:imum)? turns)\b",
    re.IGNORECASE,
)
# A subagent is stuck when this many of its latest calls failed.
FAILED_CALLS, LATEST_CALLS = 6, 10

LITTLE_RESULT = (
    "Subagents work for long and bring back little",
    "Give a subagent one narrow question, the places to look, and a point at which to stop.",
)
STUCK = Wording(
    "Subagents keep going while most of their calls fail",
    f"{FAILED_CALLS} of a subagent's last {LATEST_CALLS} calls failed, and it carried on.",
    "Tell a subagent the commands and paths that work, and to report back when it is stuck.",
    instructive=False,
)


def subagent_grinds(lineage: Lineage) -> Iterator[Candidate]:
    for subagent_id, thread in lineage.threads.items():
        if subagent_id and (call := _call_while_stuck(thread)):
            quote = line_at(call.text)
            yield lineage.candidate(call, "subagent-grind", "subagent-flails", quote, STUCK)
        for event in thread:
            if event.form == "report" and (grind := _little_result(lineage, event)):
                yield grind


def _call_while_stuck(thread: Sequence[Event]) -> Event | None:
    """The first call after a stretch in which most calls failed."""
    calls, failed_at = 0, list[int]()
    for event in thread:
        if event.kind == "tool_error" and event.form != "collateral":
            failed_at.append(calls)
        elif event.kind == "tool_call":
            is_stuck = len(failed_at) >= FAILED_CALLS and (
                calls - failed_at[-FAILED_CALLS] < LATEST_CALLS
            )
            if is_stuck and event.text.strip():
                return event
            calls += 1
    return None


def _little_result(lineage: Lineage, report: Event) -> Candidate | None:
    details = report.details
    thread = lineage.threads.get(details.subagent_id, []) if details.subagent_id else []
    calls = details.tool_calls or sum(event.kind == "tool_call" for event in thread)
    if calls < MANY_CALLS and (details.tokens or 0) < MANY_TOKENS:
        return None
    admission = ADMITS_FAILURE.search(report.text, 0, ADMISSION_CHARACTERS)
    dispatch = lineage.call_of(report)
    if not admission and len(report.text) >= SHORT_REPORT_CHARACTERS:
        return None
    cited = report if report.text.strip() else dispatch
    if not cited or not cited.text.strip():
        return None
    effort = f"made {calls} calls" if calls else f"used {details.tokens:,} tokens"
    result = "reported that it had not succeeded" if admission else "reported next to nothing"
    why = f"A subagent {effort} and {result}."
    if lineage.is_seen_only_from_parent(report):
        why += " Its transcript is missing, so it was seen only from the parent."
    title, how_to_apply = LITTLE_RESULT
    return lineage.candidate(
        cited,
        "subagent-grind",
        "subagent-little-result",
        line_at(cited.text, admission.start() if admission else 0),
        Wording(title, why, how_to_apply, instructive=False),
        confidence=0.8 if admission else 0.5,
        related_event_ids=[dispatch.event_id] if dispatch and dispatch is not cited else [],
    )
