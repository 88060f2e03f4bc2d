"""How events are shown to the fast model: in brief, and at more length around a failure."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from rowen.schemas.events import Event, StoredEvent
from rowen.schemas.lineage import Lineage
from rowen.text import clip, clip_middle, one_line
from rowen.text.excerpts import error_excerpt

CALL_CHARACTERS = 60
PATH_CHARACTERS = 40
NARRATION_CHARACTERS = 100
TEXT_CHARACTERS = 300
ERROR_CHARACTERS = 400
# The fix for an error is in how these differ from the call that failed.
RETRIES_SHOWN = 2
# What the agent says this soon after an error may explain it, or give up.
EVENTS_AFTER_ERROR = 8
CHANGE_OF_DIRECTORY = re.compile(r"""^cd (?:"[^"]*"|[^\s;]+) ?(?:&&|;) """)
PERSON = {
    "feedback": "PERSON (rejecting the call)",
    "queued": "PERSON (mid-turn)",
    "answer": "PERSON (answering)",
}
ROUTINE = ("read", "search", "edit", "write")
RESULT = {"instruction": "TOOL OUTPUT", "report": "SUBAGENT REPORT"}


class Line(Struct, frozen=True):
    event: StoredEvent
    label: str
    """Empty for an event that the model is not shown."""
    text: str = ""
    is_routine: bool = False
    """A read, search or edit that worked, or the words that lead to one."""

    @property
    def size_bytes(self) -> int:
        return len(self.render("000").encode()) + 1 if self.label else 0

    def render(self, short_id: str) -> str:
        # Later lines are indented, so that no text can pose as another event.
        return f"{short_id} {self.label}: " + "\n  ".join(self.text.splitlines())


def thread_lines(lineage: Lineage, thread: Sequence[StoredEvent]) -> Iterator[Line]:
    """One line for each event of one thread."""
    failed = failed_calls(thread)
    retries: dict[str | None, int] = {}
    calm_from = 0
    for at, event in enumerate(thread):
        if event.kind == "tool_call":
            is_retry = retries.get(event.tool, 0) > 0
            retries[event.tool] = retries.get(event.tool, 0) - 1
            yield _call_line(event, is_retry or event.event_id in failed)
        elif event.kind == "reply":
            following = thread[min(at + 1, len(thread) - 1)]
            leads_to_call = following.kind == "tool_call"
            length = NARRATION_CHARACTERS if leads_to_call else TEXT_CHARACTERS
            is_routine = leads_to_call and following.action in ROUTINE and at >= calm_from
            yield Line(event, "AGENT", clip_middle(one_line(event.text), length), is_routine)
        else:
            if event.kind == "tool_error" or event.form == "diagnostic":
                retries[(lineage.call_of(event) or event).tool] = RETRIES_SHOWN
                calm_from = at + EVENTS_AFTER_ERROR
            yield _other_line(lineage, event)


def failed_calls(events: Iterable[Event]) -> set[str | None]:
    return {event.call_id for event in events if event.kind in ("tool_error", "rejection")}


def without_routine(lines: Iterable[Line]) -> Iterator[Line]:
    """Of a run of routine lines, only the first is shown."""
    for is_routine, group in groupby(lines, lambda line: line.is_routine):
        first, *rest = group
        calls = sum(line.event.kind == "tool_call" for line in rest)
        if is_routine and calls:
            yield replace(first, label=f"{first.label} (+{calls} reads/edits)")
            yield from (Line(line.event, "") for line in rest)
        else:
            yield from (first, *rest)


def without_repeats(lines: Iterable[Line]) -> Iterator[Line]:
    """A long turn or plan that is sent again is shown by its first words."""
    seen = set()
    for line in lines:
        is_long = line.event.kind in ("prompt", "notice") and len(line.text) > CALL_CHARACTERS
        if is_long and line.text in seen:
            yield Line(line.event, f"{line.label} (again)", clip(line.text, PATH_CHARACTERS))
        else:
            seen.add(line.text)
            yield line


def _call_line(call: StoredEvent, is_near_failure: bool) -> Line:
    label, text = call.tool or "Call", one_line(call.text)
    if is_near_failure:
        return Line(call, label, clip_middle(text, TEXT_CHARACTERS))
    if call.action in ("read", "edit", "write"):
        text = clip(text[::-1], PATH_CHARACTERS)[::-1]
    else:
        text = CHANGE_OF_DIRECTORY.sub("", text)
        text = clip(text, PATH_CHARACTERS if call.action == "search" else CALL_CHARACTERS)
    return Line(call, label, text, call.action in ROUTINE)


def _other_line(lineage: Lineage, event: StoredEvent) -> Line:
    brief = clip_middle(one_line(event.text), TEXT_CHARACTERS)
    match event.kind:
        case "prompt" if lineage.is_typed_turn(event):
            return Line(event, PERSON.get(event.form or "", "PERSON"), brief)
        case "notice" if event.form == "handover":
            return Line(event, "PLAN (written by the agent)", brief)
        case "notice" if event.form == "script":
            return Line(event, "TASK (written by a script)", brief)
        case "tool_error" if event.form != "collateral":
            return Line(event, "ERROR", error_excerpt(event.text, ERROR_CHARACTERS))
        case "tool_result" if event.form == "diagnostic":
            return Line(event, "SHELL WARNING", error_excerpt(event.text, ERROR_CHARACTERS))
        case "tool_result":
            return Line(
                event, RESULT.get(event.form or "", "RESULT") + _effort(lineage, event), brief
            )
        case "rejection" if event.action == "plan":
            # Claude Code also records this when a plan is approved for a fresh session.
            return Line(event, "PLAN NOT STARTED", "the person objected, or cleared the context")
        case "rejection" | "interruption":
            return Line(event, event.kind.upper(), "the person stopped the agent")
        case "compaction":
            return Line(event, "COMPACTION", "the context was replaced by a summary")
        case "blocked_question":
            return Line(event, "BLOCKED QUESTION", event.text)
    return Line(event, "")


def _effort(lineage: Lineage, result: StoredEvent) -> str:
    if result.form != "report":
        return ""
    notes = [f"{calls} calls"] if (calls := result.details.tool_calls) else []
    if lineage.is_seen_only_from_parent(result):
        notes.append("seen only from the parent")
    return f" ({', '.join(notes)})" if notes else ""
