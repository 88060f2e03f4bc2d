"""Starting a harvest from the command line, where every second of start-up is felt."""

from rowen.schemas.harvest import Options, Summary
from rowen.tasks.harvest.run import Progress, open_run


def start_harvest(options: Options, progress: Progress | None = None) -> Summary:
    """Import Prefect only if there is work, and have the reading under way while it starts."""
    with open_run(options, may_start_processes=True) as run:
        if not run.has_work():
            return run.finish_idle()
        run.progress = progress or run.progress

        from rowen.flows.harvest import harvest

        return harvest(opened=run)
