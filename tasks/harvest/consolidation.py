"""The strong model's rounds over the fast model's candidates."""

from collections import defaultdict

from rowen.engine.asking import Asker
from rowen.findings.lifecycle import Findings
from rowen.findings.publishing import changing_findings
from rowen.models.request import ModelError, RequestFailed, RequestTooLong
from rowen.register import progress
from rowen.register.candidates import identity, load_candidates, save_candidates
from rowen.schemas.findings import Candidate
from rowen.schemas.replies import Decisions
from rowen.tasks.harvest.check import count_drops
from rowen.tasks.harvest.pending import unconsolidated
from rowen.tasks.harvest.run import Run
from rowen.tasks.harvest.shortlist import Case, case_for
from rowen.tasks.harvest.verdicts import apply_decisions
from rowen.text import counted

CANDIDATES_PER_CASE = 15
STEP = "consolidation"
UNDECIDED = "origin = 'model' AND outcome IS NULL AND session_id IN (SELECT unnest(?::VARCHAR[]))"


class Consolidation:
    """Projects go side by side. Within one, each case sees the findings that the last one made."""

    def __init__(self, run: Run, asker: Asker) -> None:
        self.run = run
        self.asker = asker
        self._case_size = CANDIDATES_PER_CASE
        self._failed: list[list[str | None]] = []

    def settle_all(self) -> None:
        while not self.asker.stopped and (cases := self._next_cases()):
            replies = self.asker.ask_all(case.request() for case in cases)
            with changing_findings(self.run.register, self.asker.config.strong) as findings:
                for case, reply in zip(cases, replies, strict=True):
                    self._apply(case, reply, findings)
                self.run.count_upserts(findings)
                self.asker.record(findings.db)

    def _next_cases(self) -> list[Case]:
        by_project = defaultdict(list)
        with self.run.register.read() as db:
            sessions = unconsolidated(db, self.run.reach, "model")
            for project, candidate in reversed(load_candidates(db, UNDECIDED, [sessions])):
                if identity(candidate) not in self._failed:
                    by_project[project].append(candidate)
            findings = Findings(db, "harvest")
        return [
            case_for(project, candidates[: self._case_size], findings)
            for project, candidates in by_project.items()
        ]

    def _apply(self, case: Case, reply: Decisions | ModelError, findings: Findings) -> None:
        if isinstance(reply, Decisions):
            decided = apply_decisions(case, reply, findings, self.run.leaks)
            save_candidates(findings.db, list(decided.values()))
            count_drops(self.run.summary, list(decided.values()))
            progress.clear_failures(findings.db, STEP, [one.event_id for one in decided.values()])
            if ignored := [one for name, one in case.candidates.items() if name not in decided]:
                self._fail(ignored, "the model gave no decision.", findings)
        elif isinstance(reply, RequestTooLong) and len(case.candidates) > 1:
            self._case_size = min(self._case_size, len(case.candidates) // 2)
        elif isinstance(reply, RequestFailed):
            self._fail(list(case.candidates.values()), str(reply), findings)

    def _fail(self, candidates: list[Candidate], reason: str, findings: Findings) -> None:
        self._failed += map(identity, candidates)
        self.run.summary.failures.append(
            f"{counted(len(candidates), 'candidate')} could not be consolidated: {reason}"
        )
        by_event = {candidate.event_id: candidate for candidate in candidates}
        for event_id, candidate in by_event.items():
            if progress.has_failed_too_often(findings.db, STEP, event_id, reason):
                candidate.outcome = "waiting"
        save_candidates(findings.db, candidates)
