"""Whether a run has the model and the person that proposals need."""

from rowen.dialogue import Person, Terminal
from rowen.engine.asking import HOW_TO_SET_A_MODEL, Asker
from rowen.errors import RowenError
from rowen.tasks.evolve.run import Run

WITHOUT_A_TERMINAL = "Each write needs approval; `rowen evolve --dry-run` shows the proposals."


def get_ready(run: Run, asker: Asker, person: Person | None) -> bool:
    """Find the person, before anything is spent. What is missing goes into the report."""
    if run.dry_run:
        if not asker.has_model:
            run.report.notes.append(f"Proposals need a model. {HOW_TO_SET_A_MODEL}")
        return asker.has_model
    try:
        asker.require_model("Distilling traces into rules")
        run.person = person or Terminal(WITHOUT_A_TERMINAL)
    except RowenError as error:
        run.report.problems.append(str(error))
    return run.person is not None
