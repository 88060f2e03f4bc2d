"""Findings that a person has moved, which their first project's files still name."""

from rowen.findings.lifecycle import PERSON
from rowen.register.findings import reasons_given_by
from rowen.register.store import Connection

REASONS = ("to hold everywhere", "to hold in another project")
"""As `rowen edit` notes a move in the history."""


def moved_ids(db: Connection) -> set[str]:
    return {finding_id for finding_id, reason in reasons_given_by(db, PERSON) if reason in REASONS}
