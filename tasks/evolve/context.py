"""What the tasks of a run are given, and what they pass on."""

from collections.abc import Sequence

from rowen.register.store import Register
from rowen.schemas.evolve import Proposal
from rowen.schemas.runs import Run, Value
from rowen.tasks.evolve.project import Project, RuleFiles


class Context(Value, frozen=True):
    run: Run
    project: Project
    register: Register
    dry_run: bool


class Plan(Value, frozen=True):
    """A proposal before it is answered. Only one whose outcome is `proposed` is asked about."""

    proposal: Proposal
    entries: frozenset[str] = frozenset()
    """The identities of the trace entries that it came from."""
    problems: Sequence[str] = ()


class Progress(Value, frozen=True):
    """The proposals that have been dealt with so far, and the files as they left them."""

    files: RuleFiles
    proposals: Sequence[Proposal] = ()
    still_pending: frozenset[str] = frozenset()
    """The identities of the trace entries whose proposals were put off or blocked."""
    problems: Sequence[str] = ()
