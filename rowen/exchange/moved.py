"""Findings that a person has moved, which their first project's files still name."""

from rowen.findings.lifecycle import PERSON
from rowen.register.findings import reasons_given_by
from rowen.register.store import Connection
from rowen.schemas.decisions import MOVED_EVERYWHERE, MOVED_TO_PROJECT


def moved_ids(db: Connection) -> set[str]:
    moves = (MOVED_EVERYWHERE, MOVED_TO_PROJECT)
    return {finding_id for finding_id, reason in reasons_given_by(db, PERSON) if reason in moves}
