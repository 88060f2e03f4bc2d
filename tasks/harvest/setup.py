"""What a harvest needs before its first task, and after its last. Imports no Prefect."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from rowen.findings.publishing import is_export_stale, refresh_active
from rowen.home import Home
from rowen.home.cadence import record_cadence
from rowen.home.locks import hold
from rowen.home.settings import NO_MODEL, Settings, load_settings
from rowen.privacy.leaks import LeakCheck
from rowen.register.selection import project_directories
from rowen.register.store import Register
from rowen.schemas.harvest import Done, Options, Progress, Summary
from rowen.schemas.runs import Run
from rowen.tasks.harvest.discover import (
    Discovery,
    Filter,
    discover,
    discover_histories,
    make_filter,
)
from rowen.tasks.harvest.passed_over import newly_passed_over, passed_over_warnings
from rowen.tasks.harvest.pending import has_stored_work
from rowen.tasks.harvest.redact import redact_home

if TYPE_CHECKING:
    from rowen.tasks.harvest.workers import Batch, Workers

RUN_LOCK_WAIT_SECONDS = 10
TASK_CACHE_DAYS = 7
# Past this much unread, the findings and the index leave no room for workers in 1 GB of memory.
HUGE_HARVEST_BYTES = 1200 << 20


class Harvest(Struct, frozen=True, kw_only=True):
    """What every task of one harvest is given."""

    run: Run
    options: Options
    settings: Settings
    filter: Filter
    register: Register
    leaks: LeakCheck
    progress: Progress
    runs_when_idle: bool
    """Whether to run the graph even with nothing new."""
    after_storing: Sequence[Callable[["Harvest", Sequence[Done]], Done]] = ()
    """Steps that a caller adds between storing the events and detecting."""
    discovery: Discovery = Discovery()
    workers: "Workers | None" = None
    batches: "Sequence[Batch]" = ()

    @property
    def model(self) -> str | None:
        return None if self.settings.models.fast == NO_MODEL else self.settings.models.fast

    @property
    def is_huge(self) -> bool:
        return sum(item.unread_bytes for item in self.discovery.unread) > HUGE_HARVEST_BYTES

    def has_stored_work(self) -> bool:
        with self.register.read() as db:
            return has_stored_work(db, self.filter, self.model and self.settings.models.strong)


Graph = Callable[[Harvest], Summary]


@contextmanager
def open_harvest(
    options: Options, progress: Progress | None = None, home: Home | None = None
) -> Iterator[Harvest]:
    """Hold the run lock. A dry run is a real one on a copy, short of calling a model."""
    home = home or Home(options.home)
    settings = load_settings(home, options.model, options.budget, options.strong_model)
    wanted = make_filter(options, settings)
    with _scratch_copy(home) if options.dry_run else _locked(home) as register:
        redact_home(register)
        yield Harvest(
            run=Run("harvest"),
            options=options,
            settings=settings,
            filter=wanted,
            register=register,
            leaks=LeakCheck(settings.privacy.private_tokens),
            progress=progress or (lambda *_: None),
            runs_when_idle=bool(wanted.since or options.dry_run),
        )
        if not options.dry_run:
            record_cadence(home, options.cadence_hours)


@contextmanager
def _locked(home: Home) -> Iterator[Register]:
    with hold(home, "harvest", RUN_LOCK_WAIT_SECONDS):
        yield Register(home)


@contextmanager
def _scratch_copy(home: Home) -> Iterator[Register]:
    with tempfile.TemporaryDirectory(prefix="rowen-") as folder:
        copy = Register(Home(folder))
        if home.register.exists():
            with Register(home).read():  # Any complaint should name the real file.
                shutil.copyfile(home.register, copy.path)
        yield copy


def run_if_needed(harvest: Harvest, graph: Graph, may_start_processes: bool = False) -> Summary:
    """Find what is unread, and run the graph unless there is only the export to refresh."""
    discovery = discover(harvest.register, harvest.filter)
    unread, home = discovery.unread, harvest.register.home
    new = newly_passed_over(home, discovery.passed_over)
    harvest = replace(harvest, discovery=replace(discovery, passed_over=new))
    if not (unread or harvest.runs_when_idle or harvest.has_stored_work()):
        return _refresh_export(harvest)
    from rowen.tasks.harvest.workers import Workers, start_processes

    workers = Workers()
    if may_start_processes and not harvest.options.dask:
        workers = start_processes(sum(item.unread_bytes for item in unread))
    with ExitStack() as afterwards:
        shutil.rmtree(home.spool, ignore_errors=True)
        home.spool.mkdir()
        afterwards.callback(_prune_task_cache, home)
        afterwards.callback(shutil.rmtree, home.spool, ignore_errors=True)
        if workers.executor:
            afterwards.callback(workers.executor.shutdown, cancel_futures=True)
            # With nowhere to write, a worker gives up a long transcript at its next piece.
            afterwards.callback(shutil.rmtree, home.spool, ignore_errors=True)
        return graph(start_reading(harvest, workers))


def start_reading(harvest: Harvest, workers: "Workers") -> Harvest:
    from rowen.tasks.harvest.workers import start_batches

    batches = start_batches(harvest.discovery.unread, workers, harvest.register.home.spool)
    return replace(harvest, workers=workers, batches=batches)


def with_new_histories(harvest: Harvest) -> Harvest:
    """What is left to read in the projects that this harvest has just come to know."""
    found = discover_histories(harvest.register, harvest.filter, harvest.discovery.found)
    if not (found.unread and harvest.workers):
        return replace(harvest, batches=())
    return start_reading(replace(harvest, discovery=found), harvest.workers)


def without_workers(harvest: Harvest) -> Harvest:
    """Frees their memory, for a long wait or a huge harvest."""
    if harvest.workers:
        harvest.workers.stop()
    return replace(harvest, workers=None)


def _refresh_export(harvest: Harvest) -> Summary:
    with harvest.register.read() as db:
        is_stale = is_export_stale(db, harvest.register)
    if is_stale:
        refresh_active(harvest.register)
    return replace(summarise(harvest, []), active_issues_refreshed=is_stale)


def rule_directories(harvest: Harvest) -> list[str]:
    with harvest.register.read() as db:
        return sorted(chain(*project_directories(db).values()))


def _prune_task_cache(home: Home) -> None:
    """Each growth of a session leaves an entry that nothing will ask for again."""
    oldest = time.time() - TASK_CACHE_DAYS * 86400
    for path in home.task_cache.glob("*"):
        if path.stat().st_mtime < oldest:
            path.unlink()


def summarise(harvest: Harvest, steps: Sequence[Done]) -> Summary:
    upserted = dict(chain.from_iterable(step.upserted for step in steps))
    outcomes = [outcome for step in steps for outcome in step.outcomes]
    summary = Summary(
        sessions=len({session for step in steps for session in step.sessions}),
        events=sum(step.events for step in steps),
        turns=sum(step.turns for step in steps),
        chunks=sum(step.chunks for step in steps),
        findings_upserted=len(upserted),
        findings_withdrawn=sum(step.withdrawn for step in steps),
        compact_delta_findings=list(upserted.values()).count("compact-delta"),
        waiting=sum(step.waiting for step in steps),
        leak_drops=outcomes.count("leak"),
        unsupported=outcomes.count("unsupported"),
        skipped_lines=[line for step in steps for line in step.skipped_lines],
        active_issues_refreshed=not harvest.options.dry_run,
        model=harvest.model,
        failures=[*harvest.discovery.failures, *(text for step in steps for text in step.failures)],
        warnings=[
            *passed_over_warnings(harvest.discovery.passed_over),
            *(text for step in steps for text in step.warnings),
        ],
        dry_run=harvest.options.dry_run,
        estimate=next((step.estimate for step in steps if step.estimate), None),
    )
    for spent in filter(None, (step.spending for step in steps)):
        summary.model_calls, summary.tokens = spent.calls, spent.tokens
        summary.cost_usd, summary.stopped = spent.cost_usd, spent.stopped
        summary.turns_left = spent.turns_left
        summary.events_left, summary.candidates_left = spent.events_left, spent.candidates_left
    return summary
