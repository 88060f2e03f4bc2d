"""Changing findings. The lifecycle's rules are enforced here, whoever asks for the change."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from itertools import count

from rowen import clock
from rowen.register import findings as stored
from rowen.register.candidates import delete_candidates
from rowen.register.findings import HistoryRow, load_findings
from rowen.register.rows import Row
from rowen.register.store import Connection
from rowen.schemas.findings import (
    AGENT_WORDED,
    RECORDED,
    TIERS,
    Candidate,
    Finding,
    Outcome,
    Tier,
    Wording,
    occurrence_key,
)

ID_CHARACTERS = 10
PERSON = "person"
"""The actor of a debrief, and of the single commands."""


class Findings:
    """The findings within one commit. Changes reach the connection on `save`."""

    def __init__(self, db: Connection, actor: str) -> None:
        """`actor` is who `history` names: `harvest`, a model's SPEC, `person` or `import`."""
        self.db = db
        self.actor = actor
        self.by_id = {finding.id: finding for finding in load_findings(db)}
        self.touched: dict[str, Finding] = {}
        """The findings that were opened, changed or given an occurrence."""
        self._holders = stored.load_holders(db)
        self._evidence: list[tuple[str, Candidate]] = []
        self._imported: list[Row] = []
        self._dropped_keys: list[str] = []
        self._history: list[HistoryRow] = []

    def standing(self) -> list[Finding]:
        """Those that have not been merged into another."""
        return [finding for finding in self.by_id.values() if not finding.merged_into]

    def get(self, finding_id: str) -> Finding | None:
        """A finding, or the one that it was merged into."""
        finding = self.by_id.get(finding_id)
        while finding and finding.merged_into:
            finding = self.by_id.get(finding.merged_into)
        return finding

    def holder(self, candidate: Candidate) -> Finding | None:
        """The finding that already has this candidate's event as an occurrence."""
        return self.get(self._holders.get(occurrence_key(candidate), ""))

    def open(self, project: str, candidate: Candidate, wording: Wording, tier: Tier) -> Finding:
        """A new finding for a candidate's cause, as yet without occurrences."""
        finding = Finding(
            id=self.unused_id(project, candidate.class_, candidate.cause),
            project=project,
            class_=candidate.class_,
            cause=candidate.cause,
            wording=wording,
            status="win" if candidate.class_ == "process-win" else "open",
            tier=tier,
            created_at=clock.now(),
        )
        self.changed(finding, "opened", f"on the evidence of event {candidate.event_id}")
        return finding

    def unused_id(self, *names: str) -> str:
        seeds = ("\0".join((*names, str(n))) for n in count())
        ids = (hashlib.sha256(seed.encode()).hexdigest()[:ID_CHARACTERS] for seed in seeds)
        return next(finding_id for finding_id in ids if finding_id not in self.by_id)

    def add_occurrence(self, finding: Finding, candidate: Candidate, outcome: Outcome) -> None:
        """Record a candidate as evidence, and set its outcome. An event's first finding stands."""
        if holder := self.holder(candidate):
            candidate.finding_id, candidate.outcome = holder.id, "stacked"
            return
        self._holders[occurrence_key(candidate)] = finding.id
        self._evidence.append((finding.id, candidate))
        again = f"in event {candidate.event_id}"
        if self.reopen_if_after_closing(finding, candidate.occurred_at, again):
            outcome = "reopened"
        elif finding.id not in self.touched:
            self.changed(finding, "stacked", f"new evidence, from event {candidate.event_id} on")
        candidate.finding_id, candidate.outcome = finding.id, outcome

    def reopen_if_after_closing(self, finding: Finding, occurred_at: datetime, where: str) -> bool:
        """Backfilled evidence says nothing about whether a later fix worked."""
        if finding.status != "closed" or not finding.closed_at or occurred_at <= finding.closed_at:
            return False
        finding.reopen()
        self.changed(finding, "reopened", f"it happened again, {where}")
        return True

    def add_imported(self, finding: Finding, occurrence: Row, reason: str) -> None:
        """Record an occurrence that has no stored event: from a file, or from a live session."""
        self._imported.append({"finding_id": finding.id, **occurrence})
        if finding.id not in self.touched:
            self.changed(finding, "stacked", reason)

    def release(self, candidate: Candidate) -> None:
        """Take a candidate's event from the finding that has it, so that another can have it."""
        self.save()
        del self._holders[occurrence_key(candidate)]
        self.drop_occurrence(occurrence_key(candidate))

    def drop_occurrence(self, key: str) -> None:
        self._dropped_keys.append(key)

    def unfile(self, candidates: Sequence[Candidate]) -> None:
        """Delete candidates with their occurrences, so that their events can be filed anew."""
        if candidates:
            self.save()
            keys = [occurrence_key(candidate) for candidate in candidates]
            delete_candidates(self.db, candidates)
            stored.delete_occurrences(self.db, keys)
            for key in keys:
                self._holders.pop(key, None)

    def review(self, finding: Finding, wording: Wording, reason: str) -> None:
        """Take a model's wording, unless a person has had their say on the finding."""
        is_free = finding.tier != "human-reviewed" and finding.status in ("open", "win")
        is_free = is_free and not finding.cause.startswith((RECORDED, AGENT_WORDED))
        if is_free and (finding.tier, finding.wording) != ("agent-reviewed", wording):
            finding.tier, finding.wording = "agent-reviewed", wording
            self.changed(finding, "reviewed", reason)

    def merge(self, absorbed: Finding, into: Finding, reason: str) -> None:
        """Give one finding's evidence to another of its project. The old id still finds it."""
        if absorbed is into or absorbed.project != into.project:
            raise ValueError("Only two different findings of one project can merge.")
        absorbed.merged_into = into.id
        into.tier = max(into.tier, absorbed.tier, key=TIERS.index)
        self.changed(absorbed, f"merged into {into.id}", reason)
        self.changed(into, f"absorbed {absorbed.id}", reason)

    def absorb(self, absorbed: Finding, into: Finding, reason: str) -> bool:
        """Merge on a harvest's word, which must not undo anything that a person decided."""
        is_allowed = (
            absorbed is not into
            and absorbed.project == into.project
            and absorbed.tier != "human-reviewed"
            and not absorbed.cause.startswith((RECORDED, AGENT_WORDED))
            and (into.tier == "human-reviewed" or not into.cause.startswith(AGENT_WORDED))
            and absorbed.status == into.status in ("open", "win")
            and (absorbed.class_ == "injection-attempt") == (into.class_ == "injection-attempt")
        )
        if is_allowed:
            self.merge(absorbed, into, reason)
        return is_allowed

    def changed(self, finding: Finding, change: str, reason: str) -> None:
        """Note that a finding is new or that its fields were changed, and why."""
        self.by_id[finding.id] = self.touched[finding.id] = finding
        self._history.append(HistoryRow(clock.now(), self.actor, change, reason, finding.id))

    def withdraw(self, finding: Finding, reason: str) -> None:
        """Take a finding out of the register, with those merged into it. Its history stays."""
        self.save()
        gone = [one for one in self.by_id.values() if self.get(one.id) is finding]
        stored.withdraw_findings(self.db, gone)
        rows = (HistoryRow(clock.now(), self.actor, "withdrawn", reason, one.id) for one in gone)
        stored.add_history(self.db, rows)
        for one in gone:
            del self.by_id[one.id]
            self.touched.pop(one.id, None)

    def save(self) -> None:
        if not (self._history or self._evidence or self._imported or self._dropped_keys):
            return
        db = self.db
        stored.save_findings(db, list(self.touched.values()))
        stored.delete_occurrences(db, self._dropped_keys)
        stored.add_occurrences(db, self._evidence)
        stored.add_imported_occurrences(db, self._imported)
        stored.add_history(db, self._history)
        self._evidence, self._imported, self._dropped_keys, self._history = [], [], [], []
        for finding in self.touched.values():
            if finding.merged_into and (heir := self.get(finding.id)):
                stored.move_evidence(db, finding.id, heir.id)
