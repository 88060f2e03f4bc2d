"""Starting a harvest. From the command line, every second of start-up is felt."""

from functools import partial
from typing import TYPE_CHECKING

from rowen.errors import UsageError
from rowen.harness.workspace import refuse_managed_caller
from rowen.home.cadence import record_cadence
from rowen.schemas.harvest import Options, Progress, Summary
from rowen.tasks.harvest.idle import IdleShortcut, has_shortcut

if TYPE_CHECKING:
    from rowen.tasks.harvest.setup import Graph, Harvest


def start_harvest(options: Options, progress: Progress | None = None) -> Summary:
    """Import DuckDB and Prefect only if there is work, and read while Prefect starts."""
    check_options(options)
    shortcut = IdleShortcut(options) if has_shortcut(options) else None
    if shortcut and (summary := shortcut.summary()):
        record_cadence(shortcut.home, options.cadence_hours)
        return summary
    return run_harvest(options, as_flow, progress, may_start_processes=True, shortcut=shortcut)


def as_flow(opened: "Harvest") -> Summary:
    from rowen.flows.harvest import harvest

    return harvest(opened=opened)


def run_harvest(
    options: Options,
    graph: "Graph",
    progress: Progress | None = None,
    may_start_processes: bool = False,
    shortcut: IdleShortcut | None = None,
) -> Summary:
    """Take the run lock, and run the graph if there is work."""
    from rowen.tasks.harvest.discover import project_histories
    from rowen.tasks.harvest.setup import open_harvest, rule_directories, run_if_needed

    check_options(options)
    run = partial(run_if_needed, graph=graph, may_start_processes=may_start_processes)
    if options.managed:
        from rowen.harness.managed import harvest_managed

        return harvest_managed(options, run, progress)
    with open_harvest(options, progress) as harvest:
        summary = run(harvest)
        if shortcut and not (summary.failures or harvest.has_stored_work()):
            shortcut.note(rule_directories(harvest), project_histories(harvest.register))
    return summary


def check_options(options: Options) -> None:
    """The checks that come before a harvest reads or writes anything."""
    if options.managed and options.paths:
        raise UsageError("--managed finds transcripts by their markers, so it takes no PATH.")
    if options.cadence_hours is not None and not 0 <= options.cadence_hours < float("inf"):
        raise UsageError("--cadence-hours must be a number of hours, or 0 for no schedule.")
    refuse_managed_caller(options)
