"""The harvest: transcripts in, findings and active issues out."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING

from rowen.engine.asking import Asker
from rowen.engine.dag import cached_task, flow, parts, run_each, task
from rowen.engine.runners import task_runner
from rowen.flows.start import run_harvest
from rowen.schemas.harvest import Done, Location, Options, Summary
from rowen.tasks.harvest.cases import Case
from rowen.tasks.harvest.consolidate import consolidate_by_cause, export, shortlist, store_decisions
from rowen.tasks.harvest.detect import detect, plan_lineages, store_candidates
from rowen.tasks.harvest.extract import (
    ChunkLoads,
    ChunkQueue,
    Chunks,
    chunk,
    estimate_cost,
    plan_chunks,
    request_sizes,
    spending,
    store_observations,
)
from rowen.tasks.harvest.index import index_events, start_indexing
from rowen.tasks.harvest.read import follow_aliases, group_for_commits, read, store_events
from rowen.tasks.harvest.setup import (
    Harvest,
    start_reading,
    summarise,
    with_new_histories,
    without_workers,
)
from rowen.tasks.harvest.teach import file_stated_rules, plan_turns, store_lessons
from rowen.tasks.harvest.teach_request import TurnBatch
from rowen.tasks.harvest.workers import Workers

if TYPE_CHECKING:
    from rowen.engine.cluster import ClusterRunner


@flow
def harvest(
    paths: Sequence[Location] | Location = (),
    *,
    since: str | None = None,
    project: Location | None = None,
    model: str | None = None,
    budget: float | None = None,
    dry_run: bool = False,
    managed: bool = False,
    session_id: str | None = None,
    cadence_hours: float | None = None,
    dask: str | None = None,
    home: Location | None = None,
    strong_model: str | None = None,
    opened: Harvest | None = None,
) -> Summary:
    """Takes the options of `rowen harvest`, or a harvest that `start_harvest` has `opened`."""
    if opened:
        return _graph(opened)
    options = Options(
        paths=[paths] if isinstance(paths, str | PathLike) else paths,
        since=since,
        project=project,
        model=model,
        budget=budget,
        dry_run=dry_run,
        managed=managed,
        session_id=session_id,
        cadence_hours=cadence_hours,
        dask=dask,
        home=home,
        strong_model=strong_model,
    )
    return run_harvest(options, _graph)


def _graph(opened: Harvest) -> Summary:
    with _on_cluster(opened) as (harvest, cluster, notes):
        done = [notes, *_read_all(harvest)]
        done += _read_all(with_new_histories(harvest))
        for step in harvest.after_storing:
            done.append(task(step)(harvest, done))
        done.append(follow_aliases(harvest, done))
        stored = done[-1]
        done.append(_detect_all(harvest, stored))
        if harvest.model or cluster or harvest.is_huge:
            harvest = without_workers(harvest)
        if harvest.options.dry_run:
            plan = plan_chunks(harvest, done[-1])
            sizes = [request_sizes(chunks) for chunks in _chunk_all(harvest, plan)]
            done.append(estimate_cost(harvest, plan, sizes))
        elif harvest.model:
            done += _ask_models(harvest, cluster, done[-1])
    done.append(consolidate_by_cause(harvest, done))
    export(harvest, done[-1])
    return summarise(harvest, [*done, index_events(harvest, stored)])


def _read_all(harvest: Harvest) -> list[Done]:
    reads = (read(harvest, batch) for batch in harvest.batches)
    return [store_events(harvest, some) for some in group_for_commits(harvest, reads)]


def _detect_all(harvest: Harvest, after: Done) -> Done:
    plan = plan_lineages(harvest, after)
    workers = harvest.workers or Workers()
    cached_detect = cached_task(detect, harvest.register.home.task_cache, "load")
    arguments = ({"harvest": harvest, "load": load} for load in parts(plan, plan.loads))
    detected = []
    # One task more than there are workers, so that none waits while a result is being cached.
    for result in run_each(cached_detect, arguments, workers.count + bool(workers.executor)):
        detected.append(result)
        harvest.progress("Detecting", len(detected), len(plan.loads))
    start_indexing(harvest)
    return store_candidates(harvest, plan, detected)


def _chunk_all(harvest: Harvest, plan: ChunkLoads) -> Iterator[Chunks]:
    """A load at a time, so that none is cut that the cap leaves no room for."""
    cached_chunk = cached_task(chunk, harvest.register.home.task_cache, "load")
    for number, load in enumerate(parts(plan, plan.loads), 1):
        yield cached_chunk(harvest, load)
        harvest.progress("Extracting", number, len(plan.loads))


def _ask_models(harvest: Harvest, cluster: "ClusterRunner | None", after: Done) -> list[Done]:
    """People's turns first. Then alternate the two models until the work or the cap runs out."""
    with Asker(harvest.register, harvest.settings.models, harvest.run.id, cluster) as asker:
        taught = _teach_all(harvest, asker, after)
        done = [after]
        queue = ChunkQueue(_chunk_all(harvest, plan_chunks(harvest, taught[-1])), asker)
        while True:
            while not asker.stopped and (asked := shortlist(harvest, done)).cases:
                decided = [*asker.ask_about(parts(asked, asked.cases), Case.request, "consolidate")]
                done.append(store_decisions(harvest, asked, decided, asker.take_calls()))
            if not queue.has_more():
                break
            for answers, round in queue.extract():
                done.append(store_observations(harvest, answers, round, after))
    return [*taught, *done[1:], spending(harvest, asker)]


def _teach_all(harvest: Harvest, asker: Asker, after: Done) -> list[Done]:
    taught = [file_stated_rules(harvest, after)]
    while not asker.stopped and (asked := plan_turns(harvest, taught[-1])).batches:
        answers = [*asker.ask_about(parts(asked, asked.batches), TurnBatch.request, "teach")]
        taught.append(store_lessons(harvest, asked, answers, asker.take_calls()))
    return [*taught]


@contextmanager
def _on_cluster(harvest: Harvest) -> Iterator[tuple[Harvest, "ClusterRunner | None", Done]]:
    """With `--dask`, reading and detection move to the cluster if it can see the files."""
    cluster = task_runner(harvest.options.dask, harvest.settings.models.concurrency)
    if not cluster:
        yield harvest, None, Done()
        return
    # Only a worker that shares this home can see a file that was made just now.
    marker = harvest.register.home.spool / harvest.run.id
    marker.touch()
    paths = [item.transcript.path for item in harvest.discovery.unread]
    with cluster:
        if shared := cluster.executor_seeing([str(marker), *filter(os.path.exists, paths)]):
            yield start_reading(harvest, Workers(*shared)), cluster, Done()
        else:
            warning = (
                "Dask's workers cannot see the transcripts or the home, so they were read here."
            )
            yield harvest, cluster, Done(warnings=(warning,))
