"""The harvest's use of models: what it would cost, and the work itself."""

from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.engine.runners import task_runner
from rowen.models.budget import Spend, call_price, meant_by_alias
from rowen.models.request import LimitReached
from rowen.register.progress import unfinished
from rowen.register.rows import column
from rowen.schemas.harvest import Estimate
from rowen.tasks.harvest.consolidation import Consolidation
from rowen.tasks.harvest.extraction import Extraction, planned_chunks, request_for
from rowen.tasks.harvest.run import Run

USUAL_REPLY_TOKENS = 500


@task
def estimate_cost(run: Run) -> None:
    config = run.settings.models
    sizes = [
        request_for(chunk).input_tokens
        for chunks in planned_chunks(run)
        for chunk in chunks
        if chunk.citable
    ]
    costs = [call_price(config.fast, size, USUAL_REPLY_TOKENS, config) for size in sizes]
    spend = sum(
        (
            Spend.of_call(size + USUAL_REPLY_TOKENS, cost)
            for size, cost in zip(sizes, costs, strict=True)
        ),
        Spend(),
    )
    run.summary.chunks = len(sizes)
    run.summary.estimate = Estimate(
        sum(sizes),
        None if spend.unpriced_tokens else spend.priced_usd,
        spend.passed_cap(config) if run.has_model else None,
        meant_by_alias(config.fast, config),
    )


@task
def extract_and_consolidate(run: Run) -> None:
    """Alternate the two models until the work or the cap runs out."""
    runner = task_runner(run.options.dask, run.settings.models.concurrency)
    with Asker(run.register, run.settings.models, run.run_id, runner) as asker:
        extraction, consolidation = Extraction(run, asker), Consolidation(run, asker)
        consolidation.settle_all()
        while extraction.has_more():
            extraction.read_some()
            consolidation.settle_all()
    report_spending(run, asker)


def report_spending(run: Run, asker: Asker) -> None:
    summary, spend = run.summary, asker.spend
    summary.model_calls, summary.tokens = spend.calls, spend.tokens
    summary.cost_usd = None if spend.unpriced_tokens else spend.priced_usd
    if isinstance(asker.stopped, LimitReached):
        summary.stopped = str(asker.stopped)
    elif asker.stopped:
        summary.failures.append(str(asker.stopped))
    with run.register.read() as db:
        left = unfinished(db, "model", run.reach.event_counts(db))
        summary.events_left = sum(end - start for ranges in left.values() for start, end in ranges)
        [summary.candidates_left] = column(
            db, "SELECT count(*) FROM candidates WHERE origin = 'model' AND outcome IS NULL"
        )
