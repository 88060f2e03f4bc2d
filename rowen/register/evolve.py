"""What `rowen evolve` keeps in the register."""

from collections.abc import Sequence
from datetime import datetime

from rowen import clock
from rowen.register.rows import insert
from rowen.register.store import Connection
from rowen.schemas.evolve import Proposal
from rowen.schemas.runs import Run


def record_expired_feedback(
    db: Connection, project: str, feedback: Sequence[tuple[datetime | None, str, str]]
) -> None:
    """Each piece of feedback is its time, its slug and its text."""
    rows = [(project, *each) for each in feedback]
    db.executemany("INSERT OR IGNORE INTO expired_feedback VALUES (?, ?, ?, ?)", rows)


def record_proposal(db: Connection, run: Run, project: str, proposal: Proposal) -> None:
    """One row for each of the proposal's writes."""
    rows = [
        {
            "run_id": run.id,
            "decided_at": clock.now(),
            "project": project,
            "pattern": proposal.pattern,
            "operation": write.operation,
            "target": write.target,
            "text": write.text,
            "evidence": proposal.evidence,
            "risk": proposal.risk,
            "confidence": proposal.confidence,
            "decision": proposal.outcome,
            "reason": proposal.reason,
            "effect": proposal.effect,
        }
        for write in proposal.writes
    ]
    insert(db, "evolve_decisions", rows)
