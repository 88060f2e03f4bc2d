"""Starting a harvest from the command line, where every second of start-up is felt."""

from rowen.home.cadence import record_cadence
from rowen.schemas.harvest import Options, Progress, Summary
from rowen.tasks.harvest.guard import guard
from rowen.tasks.harvest.lull import Lull, can_rest


def start_harvest(options: Options, progress: Progress | None = None) -> Summary:
    """Import DuckDB and Prefect only if there is work, and read while Prefect starts."""
    guard(options)
    lull = Lull(options) if can_rest(options) else None
    if lull and (summary := lull.summary()):
        record_cadence(lull.home, options.cadence_hours)
        return summary

    from rowen.tasks.harvest.run import open_run

    with open_run(options, may_start_processes=True) as run:
        run.progress = progress or run.progress
        if run.has_work():
            from rowen.flows.harvest import harvest

            harvest(opened=run)
        else:
            run.finish_idle()
        if lull and not (run.summary.failures or run.has_stored_work()):
            lull.note(run.rule_directories())
    return run.summary
