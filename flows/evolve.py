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
from rowen.schemas.runs import Run
from rowen.tasks.evolve.anchors import Code
from rowen.tasks.evolve.check import find_retirements
from rowen.tasks.evolve.context import Context, Progress
from rowen.tasks.evolve.distil import distil_entries
from rowen.tasks.evolve.finish import finish_run, mark_processed, report_triage, with_messages
from rowen.tasks.evolve.plan import plan_draft, plan_retirement
from rowen.tasks.evolve.project import Project, RuleFiles, trace_lock
from rowen.tasks.evolve.review import apply_answer, ask, check_ready
from rowen.tasks.evolve.triage import count_overlaps, expire_entries, triage_entries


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
    layout = Project(project)
    context = Context(Run("evolve"), layout, Code(layout.root), register, dry_run)
    needs_lock = not dry_run and layout.trace.exists()

    with trace_lock(layout.lock) if needs_lock else nullcontext():
        trace = expire_entries(context)
        triage = triage_entries(trace)
        overlaps = count_overlaps(layout)
        report = report_triage(context, trace, triage, overlaps)
        if not triage.entries:
            return report

        with Asker(register, models, context.run.id) as asker:
            ready = check_ready(dry_run, asker, person)
            if ready.notes or ready.problems:
                return with_messages(report, ready)
            drafts = distil_entries(layout, triage, overlaps, asker)

            # Retirements come first, because they make room. Each proposal is planned against
            # the files as the answers before it have left them.
            progress = Progress(RuleFiles(layout))
            for retirement in find_retirements(context):
                plan = plan_retirement(progress, retirement)
                progress = apply_answer(context, progress, plan, ask(ready.person, plan))
            for index in range(len(drafts.items)):
                plan = plan_draft(context, progress, drafts, index, asker)
                progress = apply_answer(context, progress, plan, ask(ready.person, plan))

        processed = mark_processed(context, triage, drafts, progress)
        return finish_run(context, report, drafts, progress, processed)
