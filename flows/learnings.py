"""Verify captured observations against a skill, and keep the sound ones as conventions."""

from contextlib import nullcontext
from pathlib import Path

from rowen.dialogue import Person
from rowen.engine.asking import Asker
from rowen.engine.dag import flow
from rowen.home import Home
from rowen.home.locks import hold
from rowen.home.settings import load_settings
from rowen.register.store import Register
from rowen.schemas.learnings import DEFAULT_BACKLOG, DEFAULT_TTL_DAYS, LearningsReport
from rowen.tasks.learnings.conventions import review
from rowen.tasks.learnings.decide import ask_person, decide
from rowen.tasks.learnings.group import group
from rowen.tasks.learnings.options import check_options, find_person
from rowen.tasks.learnings.promote import promote
from rowen.tasks.learnings.run import Run
from rowen.tasks.learnings.select import select
from rowen.tasks.learnings.settle import settle
from rowen.tasks.learnings.source import find_source
from rowen.tasks.learnings.store import Store
from rowen.tasks.learnings.tidy import tidy
from rowen.tasks.learnings.verify import find_oracle, verify


@flow
def learnings(
    *,
    home: str | Path | None = None,
    store: str | Path | None = None,
    skill: str | Path | None = None,
    unattended: bool = False,
    to_skill: bool = False,
    min_fresh: int = 0,
    ttl_days: int = DEFAULT_TTL_DAYS,
    backlog: int = DEFAULT_BACKLOG,
    model: str | None = None,
    budget: float | None = None,
    dry_run: bool = False,
    person: Person | None = None,
) -> LearningsReport:
    """`person` answers in place of the terminal. A failure is in the report's `problems`."""
    check_options(unattended, to_skill, ttl_days, backlog)
    if idle := Store(store).idle_report(min_fresh):
        return idle
    register = Register(Home(home))
    models = load_settings(register.home, model, budget).models
    source = find_source(skill) if to_skill else None
    run = Run(Store(store), register, ttl_days, dry_run)
    lock = nullcontext() if dry_run else hold(register.home, "learnings", wait_seconds=0)

    with lock, Asker(register, models, run.id) as asker:
        candidates = select(run, None if unattended else backlog)
        has_work = bool(candidates or source)
        if not (unattended or dry_run):
            run.person = find_person(person, is_needed=has_work)
        judged = []
        if has_work:
            oracle = find_oracle(run, source.folder if source else skill, candidates, asker)
            if oracle:
                judged = verify(run, group(run, candidates, asker), oracle, asker)
        if run.report.problems and not judged:
            return run.finish()

        tidy(run)
        rulings = decide(run, judged)
        settle(run, rulings)
        if run.person:
            ask_person(run, run.person, rulings)
            review(run, run.person)
        if source:
            promote(run, source, asker)
        return run.finish()
