"""Distil what a person taught into skill rules, each written only with a person's approval."""

from contextlib import nullcontext
from pathlib import Path

from msgspec.structs import replace

from rowen.dialogue import Person, Terminal
from rowen.engine.asking import HOW_TO_SET_A_MODEL, Asker
from rowen.engine.dag import flow, parts
from rowen.errors import RowenError
from rowen.home import Home
from rowen.home.settings import load_settings
from rowen.register.store import Register
from rowen.schemas.evolve import EvolveReport
from rowen.schemas.runs import Run
from rowen.tasks.evolve.context import Context, Progress
from rowen.tasks.evolve.distil import distil_entries
from rowen.tasks.evolve.finish import finish_run
from rowen.tasks.evolve.plan import find_retirements, plan_draft, plan_retirement
from rowen.tasks.evolve.project import Project, RuleFiles, trace_lock
from rowen.tasks.evolve.review import apply_answer, ask
from rowen.tasks.evolve.sources import gather_sources
from rowen.tasks.evolve.triage import expire_entries, triage_entries

WITHOUT_A_MODEL = f"Proposals need a model. {HOW_TO_SET_A_MODEL}"
WITHOUT_A_TERMINAL = "Each write needs approval; `rowen evolve --dry-run` shows the proposals."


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
    layout = Project(project, register)
    context = Context(Run("evolve"), layout, register, dry_run)
    needs_lock = not dry_run and layout.trace.exists()

    with trace_lock(layout.lock) if needs_lock else nullcontext():
        triage = triage_entries(context, expire_entries(context), gather_sources(context))
        report = triage.report
        if not triage.entries:
            return report

        with Asker(register, models, context.run.id) as asker:
            if dry_run and not asker.has_model:
                return replace(report, notes=[*report.notes, WITHOUT_A_MODEL])
            # Find the model and the person before anything is spent. A dry run asks no one.
            try:
                asker.require_model("Distilling feedback into rules")
                person = None if dry_run else person or Terminal(WITHOUT_A_TERMINAL)
            except RowenError as error:
                return replace(report, problems=[str(error)])
            drafts = distil_entries(layout, triage, asker)

            # Retirements come first, because they make room. Each proposal is planned against
            # the files as the answers before it have left them.
            progress = Progress(RuleFiles(layout))
            for retirement in find_retirements(layout):
                plan = plan_retirement(progress, retirement)
                progress = apply_answer(context, progress, plan, ask(person, plan))
            for cited in parts(drafts, drafts.items):
                plan = plan_draft(progress, cited, asker)
                progress = apply_answer(context, progress, plan, ask(person, plan))

        return finish_run(context, triage, drafts, progress)
