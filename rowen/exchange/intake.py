"""Taking one project's records into the register.

A difference between a record and its finding is settled against the baseline: the side that
changed wins. If both did, or there is no baseline, the file wins unless a person decided in Rowen.
A record from before a review or a decision, as a checkout of an older commit gives, never wins.
"""

from collections.abc import Sequence
from datetime import datetime

import msgspec

from rowen import clock
from rowen.exchange.baselines import WORDING_FIELDS, Baseline, Seen, digest, gist
from rowen.exchange.evidence import Evidence, extra_stamp
from rowen.exchange.grouping import heir_among
from rowen.exchange.payloads import IMPORTED_CAUSE, by_name, imported_part
from rowen.findings.lifecycle import PERSON, Findings
from rowen.schemas.exchange import Imported, ImportSummary, Record
from rowen.schemas.findings import TIERS, Finding, Wording

SUFFIX_CHARACTERS = 6


class Intake:
    """Changes only `findings`, so on a connection that is never saved it is a rehearsal."""

    def __init__(
        self,
        findings: Findings,
        project: str,
        baseline: Baseline,
        file_name: str,
        saved_at: datetime,
        summary: ImportSummary,
    ) -> None:
        self.findings = findings
        self.project = project
        self.baseline = baseline
        self.file_name = file_name
        self.saved_at = saved_at
        self.summary = summary
        self.named = by_name(one for one in findings.by_id.values() if one.project == project)
        self.evidence = Evidence(findings, project)
        by_people = f"SELECT finding_id, reason FROM history WHERE actor = '{PERSON}'"
        self.decisions = set(findings.db.execute(by_people).fetchall())
        self.decided = {finding_id for finding_id, _ in self.decisions}
        self.last_seen = dict(findings.db.execute("SELECT id, last_seen FROM findings").fetchall())

    def finding_of(self, record: Record) -> Finding | None:
        finding = self.named.get(record.id) or self.findings.by_id.get(record.id)
        return finding if finding and finding.project == self.project else None

    def seen(self, name: str) -> Seen | None:
        return self.baseline.records.get(digest(name))

    def take(self, records: Sequence[Record], missing: Sequence[str], is_home: bool) -> None:
        """`missing` names findings that have left the file.

        `is_home` says that the records' events, if they are ever harvested, are this project's.
        """
        known = {record.id: found for record in records if (found := self.finding_of(record))}
        added = {record.id: self.add(record) for record in records if record.id not in known}
        for record in records:
            if record.id in known and not known[record.id].merged_into:
                self.update(known[record.id], record)
        for name in missing:
            self.follow_grouping(name, records)
        for record in records:
            finding = self.findings.get((known.get(record.id) or added[record.id]).id)
            if finding:
                seen = self.seen(record.id) if record.id in known else None
                may_reopen = record.id in known and record.status == "open"
                self.summary.occurrences_added += self.evidence.add(
                    finding, record, seen, is_home, may_reopen, f"from {self.file_name}"
                )
        self.absorb_twins(list(added.values()))
        updated = sum(finding.id in self.findings.touched for finding in known.values())
        self.summary.added += len(added)
        self.summary.updated += updated
        self.summary.unchanged += len(known) - updated

    def add(self, record: Record) -> Finding:
        own, finding_id = record.own, record.id
        while finding_id in self.findings.by_id:
            finding_id += f"-{digest(self.project)[:SUFFIX_CHARACTERS]}"
        finding = self.named[record.id] = Finding(
            id=finding_id,
            project=self.project,
            class_=record.class_,
            cause=own.cause or IMPORTED_CAUSE + record.id,
            wording=Wording(
                record.title, record.why, record.how_to_apply, own.scope, own.instructive
            ),
            status=record.status,
            tier=record.tier,
            created_at=clock.as_utc(own.created_at or clock.now()),
            status_before_closing=own.status_before_closing,
            reason=own.reason,
        )
        self.set_status(finding, record)
        original_id = own.original_id or (None if finding_id == record.id else record.id)
        set_imported(finding, Imported(original_id, other_fields=record.other_fields), record)
        self.findings.changed(finding, "imported", f"from {self.file_name}")
        return finding

    def update(self, finding: Finding, record: Record) -> None:
        before = msgspec.structs.replace(finding)
        is_outranked = TIERS.index(finding.tier) > TIERS.index(record.tier)
        is_reviewed = finding.tier == "human-reviewed"
        for name in WORDING_FIELDS:
            if self.file_wins(
                record, name, getattr(finding.wording, name), is_reviewed, is_outranked
            ):
                edit = {name: getattr(record, name)}
                finding.wording = msgspec.structs.replace(finding.wording, **edit)
        if self.file_wins(record, "class_", finding.class_, is_reviewed, is_outranked):
            finding.class_ = record.class_
        is_decided, is_behind = finding.id in self.decided, self.has_old_status(record, finding)
        if self.file_wins(record, "status", finding.status, is_decided, is_behind):
            self.set_status(finding, record)
            finding.reason = record.own.reason or f"{record.status} in {self.file_name}"
        finding.tier = max(finding.tier, record.tier, key=TIERS.index)
        self.update_other_fields(finding, record)
        if finding != before:
            changes = [
                getattr(finding, name)
                for name in ("status", "tier")
                if getattr(finding, name) != getattr(before, name)
            ]
            change = f"set to {' and '.join(changes)}" if changes else "edited"
            self.findings.changed(finding, change, f"in {self.file_name}")

    def has_old_status(self, record: Record, finding: Finding) -> bool:
        """Whether the record knows nothing of a person's decision, or of a later recurrence."""
        if finding.status in ("closed", "misfiled"):
            is_by_person = (finding.id, finding.reason) in self.decisions
            return is_by_person and gist(record.own.reason) != gist(finding.reason)
        last_seen = self.last_seen.get(finding.id)
        return record.status == "closed" and bool(last_seen and last_seen > self.closed_at(record))

    def file_wins(
        self, record: Record, name: str, ours: str, is_settled: bool, is_behind: bool
    ) -> bool:
        theirs, seen = gist(getattr(record, name)), self.seen(record.id)
        was = seen.fields[name] if seen else None
        if theirs in (gist(ours), was):
            return False
        if is_behind or (is_settled and gist(ours) != was):
            self.summary.warnings.append(
                f"{record.id}: {self.file_name} gives another {name.rstrip('_')}. "
                "Rowen's is reviewed or newer, and stands."
            )
            return False
        return True

    def closed_at(self, record: Record) -> datetime:
        """The harness does not say when it closed a finding, so take the latest that it can be."""
        return clock.as_utc(record.own.closed_at or self.saved_at)

    def set_status(self, finding: Finding, record: Record) -> None:
        finding.closed_at = self.closed_at(record) if record.status == "closed" else None
        if record.status in ("closed", "misfiled") and finding.status in ("open", "win"):
            finding.status_before_closing = finding.status
        finding.status = record.status

    def update_other_fields(self, finding: Finding, record: Record) -> None:
        """Rowen never edits these, so the file's are the newest."""
        seen = self.seen(record.id)
        was = seen.other_fields if seen else {}
        imported = imported_part(finding)
        fields = imported.other_fields
        for name in was.keys() - record.other_fields.keys():
            fields.pop(name, None)
        for name, value in record.other_fields.items():
            is_stamp = name in ("first_seen", "last_seen")
            if not is_stamp and (name not in fields or gist(value) != gist(fields[name])):
                fields[name] = value
        set_imported(finding, imported, record)

    def follow_grouping(self, name: str, records: Sequence[Record]) -> None:
        """The harness groups findings by deleting them and giving another their occurrences."""
        finding, seen = self.named[name], self.seen(name)
        if finding.merged_into or not seen:
            return
        is_free = finding.tier != "human-reviewed" and gist(finding.status) == seen.fields["status"]
        record = heir_among(records, finding, seen, self.baseline) if is_free else None
        heir = record and self.finding_of(record)
        if heir and not heir.merged_into:
            self.evidence.hand_over(finding, heir)
            self.findings.merge(finding, heir, f"grouped in {self.file_name}")
            self.summary.merged += 1
        else:
            self.summary.warnings.append(
                f"{name} is gone from {self.file_name}, but stays in Rowen. "
                "To be rid of it, close or misfile it."
            )

    def absorb_twins(self, added: list[Finding]) -> None:
        """A colleague's reviewed finding takes over what a detector made of the same cause here."""
        reviewed = {(one.class_, one.cause): one for one in added if one.tier == "human-reviewed"}
        new_ids = {one.id for one in added}
        for twin in self.named.values():
            heir = reviewed.get((twin.class_, twin.cause))
            if heir and twin.id not in new_ids and not twin.merged_into:
                self.summary.merged += self.findings.absorb(twin, heir, "one cause")


def set_imported(finding: Finding, imported: Imported, record: Record) -> None:
    firsts = (imported.first_seen, extra_stamp(record, "first_seen"))
    lasts = (imported.last_seen, extra_stamp(record, "last_seen"))
    imported.first_seen = min(filter(None, firsts), default=None)
    imported.last_seen = max(filter(None, lasts), default=None)
    finding.imported = None if imported == Imported() else msgspec.json.encode(imported).decode()
