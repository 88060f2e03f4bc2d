"""Running the detectors over each lineage that has changed."""

from rowen.engine.dag import task
from rowen.register.candidates import add_candidates
from rowen.register.goals import inherited_counts
from rowen.register.lineages import plan_loads
from rowen.register.progress import mark
from rowen.schemas.findings import Candidate
from rowen.tasks.harvest.check import count_drops
from rowen.tasks.harvest.pending import pending_events
from rowen.tasks.harvest.run import Run
from rowen.tasks.harvest.sweep import Sweep


@task
def run_detectors(run: Run) -> None:
    """Store the detectors' candidates, with no outcome yet, and mark their events as done."""
    with run.register.read() as db:
        pending = pending_events(db, run.reach, "detector")
        if not pending:
            return
        sweep = Sweep(run.register, run.leaks, pending, run.reach.since, inherited_counts(db))
        loads = plan_loads(db, pending)
    candidates: list[Candidate] = []
    results = run.workers.map(sweep.over, loads) if run.workers else map(sweep.over, loads)
    for done, (found, sessions) in enumerate(results, 1):
        candidates += found
        for session_id in sessions:
            run.count_session(session_id)
        run.progress("Detecting", done, len(loads))
    if run.workers:
        run.workers.shutdown()
    with run.register.commit() as db:
        # One that waits is replaced, since later turns may have made its case stronger.
        count_drops(run.summary, add_candidates(db, candidates, replacing=["waiting"]))
        mark(db, "detector", pending)
