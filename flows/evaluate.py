"""Scoring the detectors, or a model, against labels."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from rowen.flows.start import as_flow, check_options
from rowen.home import Home
from rowen.home.settings import NO_MODEL, load_settings
from rowen.register.evaluation import offers
from rowen.register.store import Register
from rowen.schemas.evaluation import Evaluation
from rowen.schemas.harvest import Location, Options, Progress, Summary
from rowen.tasks.evaluate.labels import read_labels
from rowen.tasks.evaluate.openings import match_openings
from rowen.tasks.evaluate.repeats import QUARTERS, REVIEWED_SUGGESTIONS, score_round
from rowen.tasks.evaluate.rounds import plan_rounds, prepare_round, sum_summaries
from rowen.tasks.evaluate.scoring import Scorer, scratch_home
from rowen.tasks.harvest.discover import make_filter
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
    settings = load_settings(user_home, model, budget)  # Any complaint should name the real file.
    labelled = read_labels(Path(labels).expanduser())
    if model != NO_MODEL:
        user_home.create()
    with scratch_home(user_home) as scratch:
        options = Options(paths=paths, model=model, budget=budget, home=scratch.path)
        check_options(options)
        scratch.model_cache = user_home.model_cache
        register = Register(scratch)
        wanted = make_filter(options, settings)
        match_openings(labelled, wanted.roots)
        plan = plan_rounds(labelled.turns, register, wanted)
        summaries: list[Summary] = []

        def harvest(some: Sequence[Location]) -> None:
            with open_harvest(replace(options, paths=some), progress, scratch) as opened:
                prepare_round(opened.settings, plan, summaries)
                summaries.append(run_if_needed(opened, as_flow))

        rounds = []
        for quarters in range(1, QUARTERS) if plan.projects else ():
            harvest(plan.paths_of_first(quarters))
            with register.read() as db:
                rounds.append(
                    score_round(plan.projects, quarters, offers(db, REVIEWED_SUGGESTIONS))
                )
        harvest(paths)
        with register.read() as db:
            return Scorer(db, labelled).evaluation(sum_summaries(summaries), rounds)
