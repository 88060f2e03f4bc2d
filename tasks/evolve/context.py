"""What the tasks of a run are given, and what they pass on."""

from collections.abc import Sequence

from rowen.register.store import Register
from rowen.schemas.evolve import Proposal
from rowen.schemas.runs import Run, Value
from rowen.tasks.evolve.anchors import Code
from rowen.tasks.evolve.project import Project, RuleFiles


class Context(Value, frozen=True):
    run: Run
    project: Project
    code: Code
    register: Register
    dry_run: bool


class Result(Value, frozen=True, kw_only=True):
    """What one task adds to the report."""

    notes: Sequence[str] = ()
    problems: Sequence[str] = ()


class Plan(Result, frozen=True):
    """A proposal before it is answered. Only one whose outcome is `proposed` is asked about."""

    proposal: Proposal
    entries: frozenset[str] = frozenset()
    """The identities of the trace entries that it came from."""


class Progress(Result, frozen=True):
    """The proposals that have been dealt with so far, and the files as they left them."""

    files: RuleFiles
    proposals: Sequence[Proposal] = ()
    still_pending: frozenset[str] = frozenset()
    """The identities of the trace entries whose proposals were put off or blocked."""
