"""Cutting a lineage into requests that fit a limit. Nothing is left out to make one fit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from rowen.models.request import BYTES_PER_TOKEN, as_data
from rowen.schemas.events import StoredEvent
from rowen.schemas.lineage import Lineage, Stretch
from rowen.schemas.ranges import Extractor
from rowen.schemas.runs import Value
from rowen.tasks.harvest.lines import Line, thread_lines
from rowen.text import clip_middle

CONTEXT_LINES, CONTEXT_CHARACTERS, CONTEXT_SHARE = 4, 200, 0.2
TAIL_LINES, LATER_LINES = 8, 30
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
    """The tail, the whole summary and the later turns, which each part needs."""

    @property
    def covered(self) -> list[StoredEvent]:
        """The events that are done once every chunk that covers them is."""
        return [self.compaction] if self.compaction else [line.event for line in self.lines]

    @property
    def size_bytes(self) -> int:
        return _total_bytes((*self.context, *self.lines, *self.around_summary))

    @cached_property
    def citable(self) -> dict[str, Line]:
        shown = (line for line in (*self.lines, *self.around_summary) if line.label)
        return {str(number): line for number, line in enumerate(shown, 1)}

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
            # No request can hold the whole summary, so it is read in parts like any long text.
            whole = [*self.lines, *self.around_summary]
            return replace(self, lines=whole, around_summary=()).split(max_bytes)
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
    pending = [line for line in lines if is_pending(line.event)]
    if not pending:
        return []
    before = lines[: lines.index(pending[0])]
    max_bytes = int(max_tokens * BYTES_PER_TOKEN)
    context = _as_context(before, int(max_bytes * CONTEXT_SHARE))
    return Chunk(stretch, "model", pending, context).split(max_bytes)


def compaction_chunks(
    stretch: Stretch,
    lineage: Lineage,
    compaction: StoredEvent,
    extractor: Extractor,
    max_tokens: int,
) -> list[Chunk]:
    """The person's earlier turns, the tail, the summary and the first turns after it."""
    thread = lineage.threads[compaction.subagent_id]
    lines = [line for line in thread_lines(lineage, thread) if line.label]
    at = next(at for at, line in enumerate(lines) if line.event is compaction)
    preserved = compaction.details.preserved
    before = [
        replace(line, label=f"{line.label} (kept in context)")
        if line.event.entry_id in preserved
        else line
        for line in lines[:at]
    ]
    earlier = [line for line in before[:-TAIL_LINES] if is_typed(line)]
    summary = Line(compaction, "SUMMARY", compaction.text or "(this agent does not record it)")
    later = lines[at + 1 :]
    first_words = [line for line in later[LATER_LINES:] if is_typed(line)][:2]
    around = [*before[-TAIL_LINES:], summary, *later[:LATER_LINES], *first_words]
    chunk = Chunk(stretch, extractor, earlier, compaction=compaction, around_summary=around)
    return chunk.split(int(max_tokens * BYTES_PER_TOKEN))


def is_typed(line: Line) -> bool:
    return line.event.kind == "prompt" and bool(line.label)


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
