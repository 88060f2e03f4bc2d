"""Scoring the detectors, or a model, against labels."""

from collections.abc import Sequence
from pathlib import Path

from rowen.home import Home
from rowen.home.settings import NO_MODEL, load_settings
from rowen.schemas.evaluation import Evaluation
from rowen.schemas.harvest import Location, Options, Progress
from rowen.tasks.evaluate.labels import read_labels
from rowen.tasks.evaluate.scoring import Scorer
from rowen.tasks.evaluate.scratch import scratch_home
from rowen.tasks.harvest.run import open_run


def evaluate(
    paths: Sequence[Location],
    *,
    labels: Location,
    model: str | None = None,
    budget: float | None = None,
    home: Location | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Harvest the transcripts afresh and score the candidates. A model is used only if named."""
    user_home, model = Home(home), model or NO_MODEL
    load_settings(user_home, model, budget)  # Any complaint should name the real file.
    labelled = read_labels(Path(labels).expanduser())
    if model != NO_MODEL:
        user_home.create()
    with scratch_home(user_home) as scratch:
        options = Options(paths=paths, model=model, budget=budget, home=scratch.path)
        with open_run(options) as run:
            from rowen.flows.harvest import harvest

            run.register.home.model_cache = user_home.model_cache
            run.progress = progress or run.progress
            summary = harvest(opened=run)
        with run.register.read() as db:
            return Scorer(db, labelled).evaluation(summary)
