"""Distil a project's traces into skill rules, each written only with a person's approval."""

from contextlib import nullcontext
from pathlib import Path

from rowen.dialogue import Person
from rowen.engine.asking import Asker
from rowen.engine.dag import flow
from rowen.home import Home
from rowen.home.settings import load_settings
from rowen.register.store import Register
from rowen.schemas.evolve import EvolveReport
from rowen.tasks.evolve.close import close
from rowen.tasks.evolve.distil import distil
from rowen.tasks.evolve.lock import trace_lock
from rowen.tasks.evolve.overlaps import diagnose
from rowen.tasks.evolve.project import Project
from rowen.tasks.evolve.propose import propose, retire
from rowen.tasks.evolve.ready import get_ready
from rowen.tasks.evolve.run import Run
from rowen.tasks.evolve.triage import expire, triage


@flow
def evolve(
    *,
    home: str | Path | None = None,
    project: str | Path | None = None,
    model: str | None = None,
    budget: float | None = None,
    dry_run: bool = False,
    person: Person | None = None,
) -> EvolveReport:
    """`person` answers in place of the terminal. A failure is in the report's `problems`."""
    register = Register(Home(home))
    models = load_settings(register.home, model, budget).models
    run = Run(Project(project), register, dry_run)
    needs_lock = not dry_run and run.project.trace.exists()

    with trace_lock(run.project.lock) if needs_lock else nullcontext():
        entries = triage(run, expire(run))
        overlaps = diagnose(run)
        with Asker(register, models, run.id) as asker:
            if not entries or not get_ready(run, asker, person):
                return run.report
            lessons = distil(run, entries, overlaps, asker)
            retire(run)
            propose(run, lessons, asker)
        if not dry_run:
            close(run, entries)
        return run.finish()
