"""A lineage: sessions that share entries, and so are one conversation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from rowen.schemas.events import Event, StoredEvent
from rowen.schemas.findings import Candidate, Class, Wording

AnyEvent = TypeVar("AnyEvent", bound=Event)


def typed_among(events: Sequence[AnyEvent]) -> list[AnyEvent]:
    rewinds = (event for event in events if event.form == "rewind")
    taken_back = {entry_id for event in rewinds for entry_id in event.details.taken_back}
    return [
        event
        for event in events
        if event.kind == "prompt"
        # A person speaks to a subagent only by rejecting its call or answering it.
        and (not event.subagent_id or event.form in ("feedback", "answer"))
        and event.form != "imported"
        and event.entry_id not in taken_back
    ]


class Stretch(NamedTuple):
    """A lineage; or, of one whose transcripts are too long to hold, one part of each."""

    lineage_id: str
    project: str
    number: int


@dataclass(frozen=True)
class Lineage:
    lineage_id: str
    project: str
    events: Sequence[StoredEvent]
    """Each transcript's events in file order, interleaved by time."""

    @cached_property
    def threads(self) -> dict[str | None, list[StoredEvent]]:
        """The events of each subagent, and under None those of the main conversation."""
        threads: dict[str | None, list[StoredEvent]] = defaultdict(list)
        for event in self.events:
            threads[event.subagent_id].append(event)
        return dict(threads)

    @property
    def main(self) -> list[StoredEvent]:
        return self.threads.get(None, [])

    @cached_property
    def typed_turns(self) -> list[StoredEvent]:
        """The prompts that may teach, by the rule of the SQL view of this name."""
        return typed_among(self.events)

    def is_typed_turn(self, event: Event) -> bool:
        return event.event_id in self._typed_turn_ids

    @cached_property
    def _typed_turn_ids(self) -> set[str]:
        return {event.event_id for event in self.typed_turns}

    @cached_property
    def by_id(self) -> dict[str, StoredEvent]:
        return {event.event_id: event for event in self.events}

    @cached_property
    def compactions(self) -> dict[str, StoredEvent]:
        """By compact event id."""
        return {event.compact_event_id: event for event in self.events if event.compact_event_id}

    def call_of(self, result: Event) -> StoredEvent | None:
        """The call that a result, an error or a rejection answers."""
        call = self.by_id.get(result.call_id or "")
        return call if call and call.kind == "tool_call" else None

    def is_seen_only_from_parent(self, report: Event) -> bool:
        """Whether the transcript of the subagent that made a report is missing."""
        if subagent_id := report.details.subagent_id:
            return subagent_id not in self.threads
        dispatched_at = (self.call_of(report) or report).occurred_at
        return not any(
            subagent_id and dispatched_at <= events[0].occurred_at <= report.occurred_at
            for subagent_id, events in self.threads.items()
        )

    def candidate(
        self, event: Event, class_: Class, cause: str, quote: str, wording: Wording, **more: Any
    ) -> Candidate:
        """A candidate that cites `event`. `more` sets any other field of `Candidate`."""
        more.setdefault("compact_event_id", self._latest_compactions.get(event.event_id))
        return Candidate(
            event_id=event.event_id,
            session_id=event.session_id,
            occurred_at=event.occurred_at,
            class_=class_,
            cause=cause,
            quote=quote,
            wording=wording,
            **more,
        )

    @cached_property
    def _latest_compactions(self) -> dict[str, str]:
        latest: dict[str | None, str] = {}
        by_event = {}
        for event in self.events:
            if event.compact_event_id:
                latest[event.subagent_id] = event.compact_event_id
            if latest and (found := latest.get(event.subagent_id) or latest.get(None)):
                by_event[event.event_id] = found
        return by_event
