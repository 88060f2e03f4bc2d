"""The call that worked after an error: the next one like the failed call that did not fail."""

import re
from collections.abc import Sequence
from itertools import pairwise

from rowen.agents.signs import own_tool
from rowen.register.searching import KeyedEvent, events_at
from rowen.register.store import Connection
from rowen.text.similarity import overlap

EVENTS_BEFORE, EVENTS_AFTER = 12, 30
MAX_CALLS = 8
MIN_OVERLAP = 0.33
# Calls that have nothing else in common share these.
TRIMMINGS = re.compile(r"\A\s*cd \S+ *(?:&&|;|\n)\s*|2>&1|2>/dev/null|\| *(?:head|tail) -\d+")
CUTS = re.compile(r"\|&?\s*(?:head|tail)\b")
# These look into a failure or give up, with the same names and paths.
LOOKS = re.compile(
    r"(?:cat|ls|head|tail|grep|rg|find|which|type|echo|wc|sed -n)\b|.* --(?:help|abort)\b"
)


def calls_that_worked(
    db: Connection, errors: Sequence[KeyedEvent], project: str | None
) -> dict[int, KeyedEvent]:
    """By the key of the error."""
    spans = [range(one.key - EVENTS_BEFORE, one.key + EVENTS_AFTER) for one in errors]
    keys = {key for span in spans for key in span}
    nearby = {one.key: one for one in events_at(db, keys, project)} if keys else {}
    found = {}
    for error, span in zip(errors, spans, strict=True):
        events = (nearby[key] for key in span if key in nearby)
        if call := _worked(error, [one for one in events if one.subagent_id == error.subagent_id]):
            found[error.key] = call
    return found


def _worked(error: KeyedEvent, thread: Sequence[KeyedEvent]) -> KeyedEvent | None:
    """A success leaves no event, so a call that nothing follows may have yet to fail."""
    failed = next((one for one in thread if one.event_id == error.call_id), None)
    if not failed:
        return None
    failures = {one.call_id for one in thread if one.is_error or one.kind == "rejection"}
    calls = [
        (call, following)
        for call, following in pairwise(thread)
        if call.key > error.key and call.kind == "tool_call" and call.tool == failed.tool
    ]
    tried = TRIMMINGS.sub("", failed.text)
    for call, following in calls[:MAX_CALLS]:
        text = TRIMMINGS.sub("", call.text)
        if call.event_id in failures or following.kind == "interruption":
            continue
        if _hides_exit_code(failed.text, call.text) or own_tool(call.tool or "", call.text):
            continue
        if overlap(tried, text) >= MIN_OVERLAP and (LOOKS.match(tried) or not LOOKS.match(text)):
            return call
    return None


def _hides_exit_code(failed: str, call: str) -> bool:
    """Behind a pipe that the failed call lacked, the command may well have failed again."""
    if len(CUTS.findall(call)) > len(CUTS.findall(failed)):
        return True
    failed, call = (TRIMMINGS.sub("", text).strip() for text in (failed, call))
    return call.startswith(failed) and call.removeprefix(failed).lstrip().startswith("|")
