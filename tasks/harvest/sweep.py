"""The detectors' work on one load of lineages. It may run in a worker, so it imports no Prefect."""

from dataclasses import dataclass
from datetime import datetime

from rowen.privacy.leaks import LeakCheck
from rowen.register.lineages import Stretch, load_lineages
from rowen.register.progress import Ranges
from rowen.register.store import Register
from rowen.schemas.findings import Candidate
from rowen.schemas.lineage import Lineage
from rowen.schemas.ranges import holds
from rowen.tasks.harvest.check import checked
from rowen.tasks.harvest.detectors.detect import detect


@dataclass(frozen=True)
class Sweep:
    register: Register
    leaks: LeakCheck
    pending: Ranges
    since: datetime | None
    inherited: dict[int, int]
    """How many of each transcript's first events the goal harness has harvested."""

    def over(self, stretches: list[Stretch]) -> tuple[list[Candidate], set[str]]:
        """The candidates, and the sessions that had pending events."""
        candidates: list[Candidate] = []
        sessions = set()
        for lineage in load_lineages(self.register, stretches):
            found = (checked(candidate, lineage, self.leaks) for candidate in detect(lineage))
            candidates += (one for one in found if self.is_due(one, lineage))
            for last in {event.transcript_id: event for event in lineage.events}.values():
                if holds(self.pending.get(last.transcript_id, []), last.position):
                    sessions.add(last.session_id)
        return candidates, sessions

    def is_due(self, candidate: Candidate, lineage: Lineage) -> bool:
        """Detectors see a whole lineage, but not all of it is this run's to report."""
        if self.since:
            return candidate.occurred_at >= self.since
        event = lineage.by_id[candidate.event_id]
        if candidate.class_ == "compact-delta":
            event = lineage.compactions.get(candidate.compact_event_id or "", event)
        return event.position >= self.inherited.get(event.transcript_id, 0)
