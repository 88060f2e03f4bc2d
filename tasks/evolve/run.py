"""What the steps of one run share, and the record that it leaves in the register."""

import uuid
from collections import Counter

from rowen import clock
from rowen.dialogue import Person
from rowen.files import edits
from rowen.privacy.secrets import redact
from rowen.register.rows import insert
from rowen.register.runs import record_run
from rowen.register.store import Register
from rowen.schemas import runs
from rowen.schemas.evolve import EvolveReport, Proposal
from rowen.tasks.evolve.code import Code
from rowen.tasks.evolve.project import Project
from rowen.tasks.evolve.rules import Rule, live_rules
from rowen.tasks.evolve.trace import Rejection, parse_rejections


class Run:
    def __init__(self, project: Project, register: Register, dry_run: bool) -> None:
        self.id = uuid.uuid4().hex
        self.project = project
        self.register = register
        self.dry_run = dry_run
        self.started_at = clock.now()
        self.person: Person | None = None
        self.code = Code(project.root)
        self.report = EvolveReport(project=str(project.root), dry_run=dry_run)
        self.unwritten: dict[str, str] = {}
        """Files as a dry run's earlier proposals would leave them."""
        self.still_pending: set[str] = set()
        """The identities of trace entries that this run did not finish with."""

    def text_of(self, file: str) -> str:
        return self.unwritten.get(file) or edits.load(self.project.root / file).text

    def rules_of(self, skill: str) -> list[Rule]:
        return live_rules(self.text_of(self.project.file_of(skill)))

    def rejections(self) -> list[Rejection]:
        return parse_rejections(edits.load(self.project.trace).text)

    def record(self, proposal: Proposal) -> None:
        self.report.proposals.append(proposal)
        if self.dry_run:
            return
        rows = [
            {
                "run_id": self.id,
                "decided_at": clock.now(),
                "project": self.report.project,
                "pattern": proposal.pattern,
                "operation": write.operation,
                "target": write.target,
                "text": redact(write.text),
                "evidence": [redact(line) for line in proposal.evidence],
                "risk": proposal.risk,
                "confidence": proposal.confidence,
                "decision": proposal.outcome,
                "reason": proposal.reason and redact(proposal.reason),
                "effect": proposal.effect and redact(proposal.effect),
            }
            for write in proposal.writes
        ]
        with self.register.commit() as db:
            insert(db, "evolve_decisions", rows)

    def finish(self) -> EvolveReport:
        if not self.dry_run:
            outcomes = Counter(proposal.outcome for proposal in self.report.proposals)
            summary = {"entries": self.report.processed, "proposals": dict(outcomes)}
            outcome = "failed" if self.report.problems else "completed"
            with self.register.commit() as db:
                record_run(db, runs.Run("evolve", self.id, self.started_at), outcome, summary)
        return self.report
