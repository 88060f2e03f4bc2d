"""The commits that open and close a harvest's work on findings."""

import msgspec

from rowen.engine.dag import task
from rowen.findings.publishing import changing_findings
from rowen.register.runs import record_run
from rowen.register.sessions import apply_aliases, misplaced
from rowen.schemas import runs
from rowen.tasks.harvest.grouping import group_by_cause
from rowen.tasks.harvest.run import Run


@task
def adopt_managed_sessions(run: Run) -> None:
    if run.harness:
        with run.register.commit() as db:
            run.harness.adopt(db)


@task
def follow_aliases(run: Run) -> None:
    """Move history to the projects that the configuration now names."""
    with run.register.read() as db:
        if not misplaced(db, run.settings.projects):
            return
    with changing_findings(run.register, "harvest") as findings:
        apply_aliases(findings.db, findings, run.settings.projects)


@task
def file_and_export(run: Run) -> None:
    """Consolidate the detectors' candidates, record the run, and export the active issues."""
    summary = run.summary
    with changing_findings(run.register, "harvest") as findings:
        group_by_cause(run, findings)
        run.count_upserts(findings)
        summary.active_issues_refreshed = not run.options.dry_run
        outcome = "partly failed" if summary.failures else "stopped" if summary.stopped else "done"
        figures = msgspec.structs.asdict(summary) | {"skipped_lines": len(summary.skipped_lines)}
        record_run(findings.db, runs.Run("harvest", run.run_id, run.started_at), outcome, figures)
