"""The call that worked after an error: the next one like the failed call that did not fail."""

import re
from collections.abc import Sequence

from rowen.register.searching import KeyedEvent, events_at
from rowen.register.store import Connection
from rowen.text.similarity import overlap

EVENTS_BEFORE, EVENTS_AFTER = 12, 30
MAX_CALLS = 8
MIN_OVERLAP = 0.33
FOLDER_CHANGE = re.compile(r"\A\s*cd \S+ *(?:&&|;|\n)\s*")
# These look into a failure, with the same names and paths, and do not get past it.
LOOKS = re.compile(r"(?:cat|ls|head|tail|grep|rg|find|which|type|echo|wc|sed -n)\b|.* --help\b")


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
        for call, following in zip(thread, thread[1:], strict=False)
        if call.key > error.key and call.kind == "tool_call" and call.tool == failed.tool
    ]
    tried = FOLDER_CHANGE.sub("", failed.text)
    for call, following in calls[:MAX_CALLS]:
        text = FOLDER_CHANGE.sub("", call.text)
        if call.event_id in failures or following.kind == "interruption":
            continue
        if overlap(tried, text) >= MIN_OVERLAP and (LOOKS.match(tried) or not LOOKS.match(text)):
            return call
    return None
