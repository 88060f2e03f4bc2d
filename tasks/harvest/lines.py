"""How events are shown to the fast model: people's words whole, the rest in brief."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from rowen.schemas.events import StoredEvent
from rowen.schemas.lineage import Lineage
from rowen.text import clip, clip_middle, one_line

CALL_CHARACTERS = 80
PATH_CHARACTERS = 40
NARRATION_CHARACTERS = 160
REPLY_CHARACTERS = 400
ERROR_CHARACTERS = 300
PERSON = {
    "feedback": "PERSON (rejecting the call)",
    "queued": "PERSON (mid-turn)",
    "answer": "PERSON (answering)",
}
RESULT = {"diagnostic": "SHELL WARNING", "instruction": "TOOL OUTPUT", "report": "SUBAGENT REPORT"}


class Line(Struct, frozen=True):
    event: StoredEvent
    label: str
    """Empty for an event that the model is not shown."""
    text: str = ""

    @property
    def size_bytes(self) -> int:
        return len(self.render("000").encode()) + 1 if self.label else 0

    def render(self, short_id: str) -> str:
        # Later lines are indented, so that no text can pose as another event.
        return f"{short_id} {self.label}: " + "\n  ".join(self.text.splitlines())


def thread_lines(lineage: Lineage, thread: Sequence[StoredEvent]) -> Iterator[Line]:
    """One line for each event of one thread."""
    failed_calls = {event.call_id for event in thread if event.kind in ("tool_error", "rejection")}
    for at, event in enumerate(thread):
        if event.kind == "tool_call":
            yield Line(
                event, event.tool or "Call", _call_text(event, event.event_id in failed_calls)
            )
        elif event.kind == "reply":
            leads_to_call = at + 1 < len(thread) and thread[at + 1].kind == "tool_call"
            length = NARRATION_CHARACTERS if leads_to_call else REPLY_CHARACTERS
            yield Line(event, "AGENT", clip_middle(one_line(event.text), length))
        else:
            yield _other_line(lineage, event)


def _call_text(call: StoredEvent, has_failed: bool) -> str:
    text = one_line(call.text)
    if has_failed:
        return clip(text, ERROR_CHARACTERS)
    if call.action in ("read", "edit", "write"):
        return clip(text[::-1], PATH_CHARACTERS)[::-1]
    return clip(text, PATH_CHARACTERS if call.action == "search" else CALL_CHARACTERS)


def _other_line(lineage: Lineage, event: StoredEvent) -> Line:
    brief = clip_middle(one_line(event.text), ERROR_CHARACTERS)
    match event.kind:
        case "prompt" if lineage.is_typed_turn(event):
            return Line(event, PERSON.get(event.form or "", "PERSON"), event.text)
        case "notice" if event.form == "handover":
            return Line(event, "PLAN (written by the agent)", event.text)
        case "notice" if event.form == "script":
            return Line(event, "TASK (written by a script)", brief)
        case "tool_error" if event.form != "collateral":
            return Line(event, "ERROR", brief)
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
