"""Running the detectors over each lineage that has changed."""

from datetime import datetime

from rowen.engine.dag import task
from rowen.ranges import holds
from rowen.register.candidates import add_candidates
from rowen.register.events import lineages_of
from rowen.register.goals import inherited_counts
from rowen.register.progress import mark
from rowen.schemas.findings import Candidate
from rowen.schemas.lineage import Lineage
from rowen.tasks.harvest.check import checked, count_drops
from rowen.tasks.harvest.detectors.detect import detect
from rowen.tasks.harvest.pending import pending_events
from rowen.tasks.harvest.run import Run


@task
def run_detectors(run: Run) -> None:
    """Store the detectors' candidates, with no outcome yet, and mark their events as done."""
    since = run.reach.since
    with run.register.read() as db:
        pending = pending_events(db, run.reach, "detector")
        inherited = inherited_counts(db)
    if not pending:
        return
    candidates: list[Candidate] = []
    visited: set[int] = set()
    for lineage in lineages_of(run.register, pending):
        found = (checked(candidate, lineage, run.leaks) for candidate in detect(lineage))
        candidates += (one for one in found if is_due(one, lineage, since, inherited))
        for event in {event.transcript_id: event for event in lineage.events}.values():
            if holds(pending.get(event.transcript_id, []), event.position):
                run.count_session(event.session_id)
                visited.add(event.transcript_id)
        run.progress("Detecting", len(visited), len(pending))
    with run.register.commit() as db:
        # One that waits is replaced, since later turns may have made its case stronger.
        count_drops(run.summary, add_candidates(db, candidates, replacing=["waiting"]))
        mark(db, "detector", pending)


def is_due(
    candidate: Candidate, lineage: Lineage, since: datetime | None, inherited: dict[int, int]
) -> bool:
    """Detectors see a whole lineage, but not all of it is this run's to report."""
    if since:
        return candidate.occurred_at >= since
    event = lineage.by_id[candidate.event_id]
    if candidate.class_ == "compact-delta":
        event = lineage.compactions.get(candidate.compact_event_id or "", event)
    return event.position >= inherited.get(event.transcript_id, 0)
