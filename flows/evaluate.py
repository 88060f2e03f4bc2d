"""Scoring the detectors, or a model, against labels."""

from collections.abc import Sequence
from pathlib import Path

from rowen.flows.start import as_flow, check_options
from rowen.home import Home
from rowen.home.settings import NO_MODEL, load_settings
from rowen.schemas.evaluation import Evaluation
from rowen.schemas.harvest import Location, Options, Progress
from rowen.tasks.evaluate.labels import read_labels
from rowen.tasks.evaluate.scoring import Scorer, scratch_home
from rowen.tasks.harvest.setup import open_harvest, run_if_needed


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
        check_options(options)
        scratch.model_cache = user_home.model_cache
        with open_harvest(options, progress, scratch) as harvest:
            summary = run_if_needed(harvest, as_flow)
        with harvest.register.read() as db:
            return Scorer(db, labelled).evaluation(summary)
