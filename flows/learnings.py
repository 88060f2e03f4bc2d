"""Verify captured observations against a skill, and keep the sound ones as conventions."""

from contextlib import nullcontext
from pathlib import Path

from msgspec.structs import replace

from rowen.dialogue import Person
from rowen.engine.asking import Asker
from rowen.engine.dag import flow
from rowen.home import Home
from rowen.home.locks import hold
from rowen.home.settings import load_settings
from rowen.register.store import Register
from rowen.schemas.learnings import (
    DEFAULT_BACKLOG,
    DEFAULT_TTL_DAYS,
    LearningsReport,
    check_options,
)
from rowen.schemas.runs import Run
from rowen.tasks.learnings.context import Context, finish_run
from rowen.tasks.learnings.review import (
    ask_about_judgement_calls,
    find_person,
    promote_conventions,
    review_conventions,
)
from rowen.tasks.learnings.save import save_rulings, tidy_store
from rowen.tasks.learnings.skill import find_source
from rowen.tasks.learnings.store import Store
from rowen.tasks.learnings.verify import (
    Selection,
    find_oracle,
    group_candidates,
    select_candidates,
    verify_groups,
)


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
    context = Context(Run("learnings"), Store(store), register, ttl_days, dry_run)
    counts = context.store.count_candidates()
    lock = nullcontext() if dry_run else hold(register.home, "learnings", wait_seconds=0)

    with lock, Asker(register, models, context.run.id) as asker:
        selection = select_candidates(context, None if unattended else backlog)
        has_work = bool(selection.candidates or source)
        person = None if unattended or dry_run else find_person(person, has_work)
        folder = source.folder if source else skill
        found = find_oracle(selection, folder, asker) if has_work else Selection()
        context = replace(context, skill=found.oracle.name if found.oracle else None)
        grouping = group_candidates(context, found, asker)
        rulings = verify_groups(context, grouping, found, asker)
        results = [selection, found, grouping, rulings]
        if (found.problems or rulings.problems) and not rulings.items:
            return finish_run(context, counts, results)

        results += [tidy_store(context), save_rulings(context, rulings)]
        if person:
            results += ask_about_judgement_calls(context, person, rulings)
            results += review_conventions(context, person)
        if source:
            results += promote_conventions(context, person, source, asker)
        return finish_run(context, counts, results)
