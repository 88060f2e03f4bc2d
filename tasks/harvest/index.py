"""Bringing the search index up to the events that a harvest has stored."""

from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.recall.index import update_index
from rowen.schemas.harvest import Done
from rowen.tasks.harvest.setup import Harvest
from rowen.tasks.harvest.workers import explaining_lost_workers


@explaining_lost_workers()
def start_indexing(harvest: Harvest) -> None:
    """A worker indexes while the findings are made. What it leaves undone, `index_events` does."""
    if harvest.options.dry_run or harvest.options.dask or harvest.is_huge:
        return
    if harvest.workers and harvest.workers.executor:
        harvest.workers.executor.submit(update_index, harvest.register)


@task
def index_events(harvest: Harvest, after: Done) -> Done:
    """A failure loses nothing, since the next search tries again."""
    try:
        if not harvest.options.dry_run:
            update_index(harvest.register)
    except (RowenError, OSError) as error:
        return Done(warnings=(f"The search index is behind. {error}",))
    return Done()
