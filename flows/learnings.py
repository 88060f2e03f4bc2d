"""Verify captured observations against a skill or a project's rules, and tell the sound ones."""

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
from rowen.tasks.learnings.context import Context, Result, finish_run
from rowen.tasks.learnings.distil import distil_log, read_log
from rowen.tasks.learnings.review import (
    ask_about_judgement_calls,
    find_person,
    promote_conventions,
    review_conventions,
)
from rowen.tasks.learnings.save import apply_rulings, tidy_store
from rowen.tasks.learnings.skill import find_source, locate_skill
from rowen.tasks.learnings.store import Store
from rowen.tasks.learnings.tell import stop_telling_ended, tell_untold
from rowen.tasks.learnings.verify import (
    Selection,
    find_oracle,
    group_candidates,
    select_candidates,
    split_by_skill,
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
    settings = load_settings(register.home, model, budget)
    skill = locate_skill(skill, settings.skills.folders) if skill else None
    source = find_source(skill) if to_skill else None
    skill = source.folder if source else skill
    context = Context(Run("learnings"), Store(store), register, ttl_days, dry_run)
    counts = context.store.count_candidates()
    lock = nullcontext() if dry_run else hold(register.home, "learnings", wait_seconds=0)

    with lock, Asker(register, settings.models, context.run.id) as asker:
        has_enough = counts.fresh >= min_fresh or context.store.candidates.unknown_version()
        selection = Selection()
        if has_enough:
            selection = select_candidates(context, None if unattended else backlog, skill)
        has_work = bool(selection.candidates or source)
        person = None if unattended or dry_run else find_person(person, has_work)
        results: list[Result] = [selection]
        if (log := context.store.log) and not source:
            unread = read_log(context, log, min_fresh)
            results += [unread, *distil_log(context, log, unread, asker)]

        verified, has_failed = [], False
        by_skill = split_by_skill(selection, skill, settings.skills.folders) if has_work else {}
        for folder, candidates in by_skill.items():
            found = find_oracle(candidates, folder, asker)
            if oracle := found.oracle:
                context = replace(context, skill=oracle.name, skill_root=oracle.project_root)
            grouping = group_candidates(context, found, asker)
            rulings = verify_groups(context, grouping, found, asker)
            results += [found, grouping, rulings]
            verified.append((context, rulings))
            has_failed |= bool(found.problems or rulings.problems)
        if has_failed and not any(rulings.items for _, rulings in verified):
            return finish_run(context, counts, results)

        stop_telling_ended(context)
        results.append(tidy_store(context))
        results.append(tell_untold(context, skill, settings.skills.folders))
        for for_skill, rulings in verified:
            results += apply_rulings(for_skill, rulings)
        if person:
            for for_skill, rulings in verified:
                results += ask_about_judgement_calls(for_skill, person, rulings)
            results += review_conventions(context, person)
        if source:
            results += promote_conventions(context, person, source, asker)
        return finish_run(context, counts, results)
