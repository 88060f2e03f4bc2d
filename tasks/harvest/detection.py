"""Running the detectors over each lineage that has changed."""

from rowen.engine.dag import task
from rowen.ranges import holds
from rowen.register.candidates import add_candidates
from rowen.register.events import lineages_of
from rowen.register.progress import mark
from rowen.schemas.findings import Candidate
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
    if not pending:
        return
    candidates: list[Candidate] = []
    visited: set[int] = set()
    for lineage in lineages_of(run.register, pending):
        found = (checked(candidate, lineage, run.leaks) for candidate in detect(lineage))
        candidates += (one for one in found if not since or one.occurred_at >= since)
        for event in {event.transcript_id: event for event in lineage.events}.values():
            if holds(pending.get(event.transcript_id, []), event.position):
                run.count_session(event.session_id)
                visited.add(event.transcript_id)
        run.progress("Detecting", len(visited), len(pending))
    with run.register.commit() as db:
        # One that waits is replaced, since later turns may have made its case stronger.
        count_drops(run.summary, add_candidates(db, candidates, replacing=["waiting"]))
        mark(db, "detector", pending)
