"""A run's report, and its copy of the ledger in the register."""

from collections.abc import Sequence
from datetime import datetime

from rowen.engine.dag import task
from rowen.register.rows import insert
from rowen.register.runs import record_run
from rowen.register.store import Register
from rowen.schemas import runs
from rowen.schemas.memories import DUPLICATE, SUCCEEDED, Attempt, Batch, Report, Result
from rowen.tasks.remember.config import Config
from rowen.tasks.remember.ledger import Ledger, line_of
from rowen.text import counted


def result_of(attempt: Attempt) -> Result:
    metadata = attempt.payload["metadata"]
    return Result(
        ok=attempt.ok,
        status=attempt.status,
        memory_id=attempt.memory_id,
        event_id=attempt.event_id,
        ms=attempt.ms,
        error=attempt.error,
        text=attempt.payload["text"],
        app_id=attempt.payload["app_id"],
        **{name: metadata[name] for name in ("type", "importance", "source", "harvest_run")},
    )


def summarise(batch: Batch, results: Sequence[Result], config: Config, ledger: Ledger) -> Report:
    warnings = list(batch.warnings)
    if unsettled := ledger.unsettled():
        writes = counted(len(unsettled), "write")
        warnings.append(f"{writes} in doubt. `rowen remember --resolve` asks mem0 again.")
    return Report(
        ok=all(result.ok for result in results),
        total=len(results),
        succeeded=sum(result.status == SUCCEEDED for result in results),
        failed=sum(not result.ok for result in results),
        duplicates=sum(result.status == DUPLICATE for result in results),
        results=list(results),
        store=config.store,
        trigger=batch.trigger,
        source=batch.source,
        ms=sum(result.ms for result in results),
        rejected=batch.rejected,
        warnings=warnings,
        payloads=[draft.payload for draft in batch.drafts],
    )


@task
def record(
    register: Register, ledger: Ledger, report: Report, run_id: str, started_at: datetime
) -> None:
    """Copies the whole ledger, which also brings in the lines of a run that was killed."""
    counts = ("store", "total", "succeeded", "failed", "duplicates", "ms")
    summary = {name: getattr(report, name) for name in counts} | {"rejected": len(report.rejected)}
    with register.commit() as db:
        db.execute("DELETE FROM memory_ledger")
        insert(db, "memory_ledger", ({"line": line_of(attempt)} for attempt in ledger))
        record_run(
            db, runs.Run("remember", run_id, started_at), "ok" if report.ok else "failed", summary
        )
