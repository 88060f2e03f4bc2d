"""Cutting a lineage into requests that fit a limit. Every event is covered, shown or not."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from rowen.models.request import BYTES_PER_TOKEN, as_data
from rowen.schemas.events import StoredEvent
from rowen.schemas.lineage import Lineage, Stretch
from rowen.schemas.ranges import Extractor
from rowen.schemas.runs import Value
from rowen.tasks.harvest.lines import (
    Line,
    failed_calls,
    thread_lines,
    without_repeats,
    without_routine,
)
from rowen.text import clip_middle, one_line
from rowen.text.excerpts import summary_excerpt

CONTEXT_LINES, CONTEXT_CHARACTERS, CONTEXT_SHARE = 4, 200, 0.2
TAIL_LINES, LATER_LINES = 3, 15
TURN_CHARACTERS, PLAN_CHARACTERS = 600, 1500
TALK = {"prompt", "notice", "reply", "compaction"}
SMALLEST_BYTES = 400
# Room for a line's label and for the headings around it.
MARGIN_BYTES = 120


class Chunk(Value, frozen=True, dict=True):
    stretch: Stretch
    extractor: Extractor
    lines: Sequence[Line]
    """The part that is shared out when the chunk has to be split."""
    context: Sequence[Line] = ()
    """What came just before. It cannot be cited."""
    compaction: StoredEvent | None = None
    around_summary: Sequence[Line] = ()
    """The tail, the summary and the later turns, which each part needs."""

    @property
    def covered(self) -> list[StoredEvent]:
        """The events that are done once every chunk that covers them is."""
        return [self.compaction] if self.compaction else [line.event for line in self.lines]

    @property
    def size_bytes(self) -> int:
        return _total_bytes((*self.context, *self.lines, *self.around_summary))

    @cached_property
    def citable(self) -> dict[str, Line]:
        """Empty if the chunk is not worth a request: it is then done without one."""
        if not self._could_show_anything():
            return {}
        shown = (line for line in (*self.lines, *self.around_summary) if line.label)
        return {str(number): line for number, line in enumerate(shown, 1)}

    def _could_show_anything(self) -> bool:
        kinds = [line.event.kind for line in (*self.lines, *self.around_summary) if line.label]
        if self.compaction:
            return len(kinds) > 1
        if not TALK.issuperset(kinds):
            return True
        # In mere talk the agent may give up, but one question with its answer shows nothing.
        return "reply" in kinds and (
            bool(self.context) or "prompt" in kinds[kinds.index("reply") :]
        )

    @property
    def text(self) -> str:
        rows = [line.render("-") for line in self.context]
        subagent_id = None
        for short_id, line in self.citable.items():
            if line.event.subagent_id != subagent_id:
                subagent_id = line.event.subagent_id
                rows.append("== a subagent ==" if subagent_id else "== the main conversation ==")
            rows.append(line.render(short_id))
        return as_data("transcript", "\n".join(rows))

    def split(self, max_bytes: int) -> list["Chunk"]:
        """This chunk as several of at most `max_bytes`."""
        if self.size_bytes <= max_bytes:
            return [self]
        room = max_bytes - _total_bytes(self.around_summary)
        if room < max_bytes / 4:
            # Every part needs the summary. If even that alone is too long, none is sent.
            own = self.covered[0].event_id
            summary = [line for line in self.around_summary if line.event.event_id == own]
            if len(self.around_summary) == len(summary):
                return [replace(self, lines=(), around_summary=())]
            return replace(self, around_summary=summary).split(max_bytes)
        context_bytes = 0 if self.compaction else min(int(room * CONTEXT_SHARE), 1000)
        parts, before = [], self.context
        for lines in _packed(self.lines, room - context_bytes):
            parts.append(replace(self, lines=lines, context=_as_context(before, context_bytes)))
            before = lines
        return parts

    def without_event_texts(self) -> "Chunk":
        """The same request, small enough to cache: a line has its own text."""

        def light(lines: Sequence[Line]) -> list[Line]:
            return [replace(line, event=replace(line.event, text="")) for line in lines]

        return replace(
            self,
            lines=light(self.lines),
            context=light(self.context),
            around_summary=light(self.around_summary),
        )

    def halves(self) -> list["Chunk"]:
        """Smaller chunks for a model that found this one too long; none if it is tiny already."""
        return self.split(self.size_bytes * 2 // 3) if self.size_bytes > SMALLEST_BYTES else []


def event_chunks(
    stretch: Stretch, lineage: Lineage, is_pending: Callable[[StoredEvent], bool], max_tokens: int
) -> list[Chunk]:
    """The pending events of the main conversation, then those of each subagent."""
    threads = sorted(lineage.threads.items(), key=lambda thread: thread[0] is not None)
    lines = [line for _, thread in threads for line in thread_lines(lineage, thread)]
    pending = [line for line in without_repeats(lines) if is_pending(line.event)]
    if not pending:
        return []
    before = lines[: [line.event for line in lines].index(pending[0].event)]
    max_bytes = int(max_tokens * BYTES_PER_TOKEN)
    context = _as_context(before, int(max_bytes * CONTEXT_SHARE))
    return Chunk(stretch, "model", list(without_routine(pending)), context).split(max_bytes)


def compaction_chunks(
    stretch: Stretch,
    lineage: Lineage,
    compaction: StoredEvent,
    extractor: Extractor,
    max_tokens: int,
) -> list[Chunk]:
    """What the summary may have lost, the tail, the summary and the first events after it."""
    if not compaction.text.strip():
        return [Chunk(stretch, extractor, (), compaction=compaction)]
    thread = lineage.threads[compaction.subagent_id]
    lines = [line for line in thread_lines(lineage, thread) if line.label]
    at = next(at for at, line in enumerate(lines) if line.event is compaction)
    before, later = lines[:at], lines[at + 1 :]
    turns = [line for line in before if is_typed(line)]
    earlier = [*_approved_plan(before), *_at_risk(turns, compaction)]
    topics = [line.text for line in (*earlier, *turns)]
    summary = Line(compaction, "SUMMARY", summary_excerpt(compaction.text, topics))
    tail = [line for line in before[-TAIL_LINES:] if line.event.kind not in ("prompt", "notice")]
    first_words = [line for line in later[LATER_LINES:] if is_typed(line)][:2]
    around = [*tail, summary, *without_repeats([*later[:LATER_LINES], *first_words])]
    chunk = Chunk(stretch, extractor, earlier, compaction=compaction, around_summary=around)
    return chunk.split(int(max_tokens * BYTES_PER_TOKEN))


def is_typed(line: Line) -> bool:
    return line.event.kind == "prompt" and bool(line.label)


def _approved_plan(before: Sequence[Line]) -> list[Line]:
    """The latest, if there is one."""
    events = [line.event for line in before]
    refused = failed_calls(events)
    plans = [
        event
        for event in events
        if event.form == "handover"
        or ((event.kind, event.action) == ("tool_call", "plan") and event.event_id not in refused)
    ]
    return [
        Line(plan, "APPROVED PLAN", clip_middle(one_line(plan.text), PLAN_CHARACTERS))
        for plan in plans[-1:]
    ]


def _at_risk(turns: Sequence[Line], compaction: StoredEvent) -> list[Line]:
    """Each turn once, unless it stays in the context or the summary has it word for word."""
    preserved, summary = compaction.details.preserved, one_line(compaction.text)
    kept = {one_line(line.event.text) for line in turns if line.event.entry_id in preserved}
    by_text: dict[str, Line] = {}
    for line in turns:
        text = one_line(line.event.text)
        if text not in kept and not _is_quoted(text, summary):
            shown = clip_middle(text, TURN_CHARACTERS)
            by_text.setdefault(shown, replace(line, text=shown))
    return list(by_text.values())


def _is_quoted(turn: str, summary: str) -> bool:
    # A short turn may be in any text by chance, and may take back an earlier one.
    return len(turn) > 40 and turn in summary


def _total_bytes(lines: Iterable[Line]) -> int:
    return sum(line.size_bytes for line in lines)


def _as_context(before: Sequence[Line], max_bytes: int) -> list[Line]:
    shown = [line for line in before if line.label][-CONTEXT_LINES:]
    context = [replace(line, text=clip_middle(line.text, CONTEXT_CHARACTERS)) for line in shown]
    while _total_bytes(context) > max_bytes:
        del context[0]
    return context


def _packed(lines: Iterable[Line], max_bytes: int) -> Iterator[list[Line]]:
    group: list[Line] = []
    size = 0
    for line in (part for whole in lines for part in _cut_to_fit(whole, max_bytes)):
        if size and size + line.size_bytes > max_bytes:
            yield group
            group, size = [], 0
        group.append(line)
        size += line.size_bytes
    yield group


def _cut_to_fit(line: Line, max_bytes: int) -> list[Line]:
    """A line that is too long for any chunk, cut in the middle until its parts fit."""
    if line.size_bytes <= max(max_bytes, MARGIN_BYTES) or len(line.text) < 2:
        return [line]
    middle = len(line.text) // 2
    cut = max(line.text.rfind(gap, middle * 4 // 5, middle) for gap in " \n") + 1 or middle
    label = line.label.removesuffix(" (part)") + " (part)"
    halves = (Line(line.event, label, text) for text in (line.text[:cut], line.text[cut:]))
    return [part for half in halves for part in _cut_to_fit(half, max_bytes)]
