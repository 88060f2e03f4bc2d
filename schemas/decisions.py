"""A person's decision, as it is kept so that it can be undone."""

from datetime import datetime

from msgspec import Struct

from rowen.schemas.findings import Finding

ADDED_CAUSE = "added"
"""The cause of a rule that a person wrote, which rests on no evidence."""
# The history stores these reasons, and import and sync look for them there.
MOVED_EVERYWHERE = "to hold everywhere"
MOVED_TO_PROJECT = "to hold in another project"
KEPT_TO_PROJECT = "kept to its project"
"""The change in `history` by which a person declines to make a lesson hold everywhere."""


class Filing(Struct, frozen=True):
    """Where some evidence was filed before a decision moved it."""

    occurrences: list[tuple[str, list[str]]] = []
    """Each finding, with the keys of its occurrences."""
    candidates: list[tuple[str | None, str | None, list[str]]] = []
    """The outcome, finding and identity of each."""


class DecisionSummary(Struct):
    number: int
    decided_at: datetime
    action: str
    title: str = ""
    finding_ids: list[str] = []


class Decision(DecisionSummary):
    before: list[Finding] = []
    """A finding that the decision opened is only in `after`."""
    after: list[Finding] = []
    filing: Filing = Filing()
