"""A run's report, and its copy of the ledger in the register."""

from rowen.engine.dag import task
from rowen.register.memories import replace_ledger
from rowen.register.runs import record_run
from rowen.register.store import Register
from rowen.schemas.memories import DUPLICATE, SUCCEEDED, Attempt, Batch, Report, Result, Written
from rowen.schemas.runs import Run
from rowen.tasks.remember.config import Config
from rowen.tasks.remember.ledger import Ledger, ledger_line
from rowen.text import counted


def to_result(attempt: Attempt) -> Result:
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


@task
def summarise(batch: Batch, written: Written, config: Config) -> Report:
    results, warnings = written.results, batch.warnings + written.warnings
    if written.in_doubt:
        writes = counted(written.in_doubt, "write")
        warnings.append(f"{writes} in doubt. `rowen remember --resolve` asks mem0 again.")
    return Report(
        ok=all(result.ok for result in results),
        total=len(results),
        succeeded=sum(result.status == SUCCEEDED for result in results),
        failed=sum(not result.ok for result in results),
        duplicates=sum(result.status == DUPLICATE for result in results),
        results=results,
        store=config.store,
        trigger=batch.trigger,
        source=batch.source,
        ms=sum(result.ms for result in results),
        rejected=batch.rejected,
        warnings=warnings,
        payloads=[draft.payload for draft in batch.drafts],
    )


@task
def record(register: Register, run: Run, report: Report) -> None:
    """Copies the whole ledger, which also brings in the lines of a run that was killed."""
    counts = ("store", "total", "succeeded", "failed", "duplicates", "ms")
    summary = {name: getattr(report, name) for name in counts} | {"rejected": len(report.rejected)}
    with register.commit() as db:
        replace_ledger(db, map(ledger_line, Ledger(register.home)))
        record_run(db, run, "ok" if report.ok else "failed", summary)
