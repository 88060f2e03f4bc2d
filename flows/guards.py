"""Draft guards from findings, try each on the stored sessions, and keep those that pass, off."""

from collections.abc import Sequence
from pathlib import Path

from rowen.engine.asking import Asker
from rowen.engine.dag import flow, parts
from rowen.home import Home
from rowen.home.settings import load_settings
from rowen.register.store import Register
from rowen.schemas.drafts import DraftReport
from rowen.schemas.runs import Run
from rowen.tasks.guards.plan import choose_findings, request_for, study_project
from rowen.tasks.guards.store import store_drafts
from rowen.tasks.guards.trial import try_drafts


@flow
def draft_guards(
    *,
    home: str | Path | None = None,
    finding_ids: Sequence[str] = (),
    project: str | None = None,
    model: str | None = None,
    budget: float | None = None,
) -> DraftReport:
    """With no ids: each told finding that has no guard, and is new or changed since last tried."""
    register, run = Register(Home(home)), Run("guards")
    models = load_settings(register.home, model, budget).models
    rounds = []
    with Asker(register, models, run.id) as asker:
        plans = choose_findings(register, finding_ids, project, asker.has_model)
        if finding_ids and plans.without_model:
            asker.require_model("Drafting a guard for a lesson")
        for plan in parts(plans, plans.projects):
            latest = study_project(register, plan)
            while latest.batches:  # Twice at most: a revised draft is kept or dropped.
                answers = asker.ask_about(parts(latest, latest.batches), request_for, "draft")
                latest = try_drafts(register, latest, list(answers))
            rounds.append(latest)
    return store_drafts(register, run, plans, rounds, asker.spend)
