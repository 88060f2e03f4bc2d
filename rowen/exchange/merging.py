"""Merging one project's records into its findings.

A difference between a record and its finding is settled against the baseline: the side that
changed wins. If both did, or there is no baseline, the file wins unless a person decided in Rowen.
A record from before a review or a decision, as a checkout of an older commit gives, never wins.
"""

from collections.abc import Sequence
from datetime import datetime

import msgspec

from rowen import clock
from rowen.exchange.baselines import (
    WORDING_FIELDS,
    RecordDigests,
    digest,
    digest_record,
    load_baseline,
    public_digest,
)
from rowen.exchange.heirs import heir_by_evidence, named_heirs
from rowen.exchange.moved import moved_ids
from rowen.exchange.occurrences import OccurrenceImport, occurrence_time
from rowen.exchange.records import (
    IMPORTED_CAUSE,
    by_name,
    imported_part,
    parse_time,
)
from rowen.exchange.source import Source
from rowen.findings.lifecycle import PERSON, Findings
from rowen.register.findings import merge_reasons, reasons_given_by
from rowen.register.queries import first_and_last_seen
from rowen.schemas.exchange import Imported, ImportSummary, Record, StoredOccurrence
from rowen.schemas.findings import TIERS, Finding, Wording

SUFFIX_CHARACTERS = 6
ABSORBED = "absorbed in "
GUESSED = "grouped in "
"""How earlier releases began the reason for a merge. They guessed the heir from shared words."""


class ProjectMerge:
    """Changes only `findings`, so it is a dry run unless they are saved."""

    def __init__(
        self,
        findings: Findings,
        project: str,
        source: Source,
        summary: ImportSummary,
        new_occurrences: list[StoredOccurrence],
    ) -> None:
        self.findings = findings
        self.project = project
        self.baseline = load_baseline(findings.db, project, source.path)
        self.file_name = source.path.name
        self.saved_at = source.saved_at()
        self.summary = summary
        self.named = by_name(one for one in findings.by_id.values() if one.project == project)
        self.occurrences = OccurrenceImport(findings, project, new_occurrences)
        self.decisions = reasons_given_by(findings.db, PERSON)
        self.decided = {finding_id for finding_id, _ in self.decisions}
        self.merges = merge_reasons(findings.db, findings.actor)
        self.times = first_and_last_seen(findings.db)

    def find(self, record: Record) -> Finding | None:
        finding = self.named.get(record.id) or self.findings.by_id.get(record.id)
        return finding if finding and finding.project == self.project else None

    def in_baseline(self, name: str) -> RecordDigests | None:
        return self.baseline.records.get(digest(name))

    def apply(self, records: Sequence[Record], missing: Sequence[str], keep_keys: bool) -> None:
        """`missing` have left the file. `keep_keys`: the records' events are this project's."""
        records = self.without_moved(records)
        known = {record.id: found for record in records if (found := self.find(record))}
        added = {record.id: self.add(record) for record in records if record.id not in known}
        back = self.restore_listed(records)
        for record in records:
            if record.id in known and not known[record.id].merged_into:
                self.update(known[record.id], record)
        self.follow_groupings(missing, records)
        for record in records:
            finding = self.findings.get((known.get(record.id) or added[record.id]).id)
            if finding:
                is_followed = record.id in known and record.id not in back
                earlier = self.in_baseline(record.id) if is_followed else None
                may_reopen = record.id in known and record.status == "open"
                self.summary.occurrences_added += self.occurrences.add(
                    finding, record, earlier, keep_keys, may_reopen, f"from {self.file_name}"
                )
        self.merge_same_causes(list(added.values()))
        updated = sum(finding.id in self.findings.touched for finding in known.values())
        self.summary.added += len(added)
        self.summary.updated += updated
        self.summary.unchanged += len(known) - updated

    def without_moved(self, records: Sequence[Record]) -> list[Record]:
        """What a person has moved out of the project is not new, nor this file's to change."""
        ids = moved_ids(self.findings.db)
        moved = [one for one in self.findings.by_id.values() if one.id in ids]
        names = {name for one in moved for name in (one.id, imported_part(one).original_id)}
        staying = []
        for record in records:
            earlier = self.in_baseline(record.id)
            was_here = earlier or record.own.project == self.project
            if self.find(record) or not (was_here and record.id in names):
                staying.append(record)
                continue
            self.summary.unchanged += 1
            now = digest_record(record)
            if earlier and (
                earlier.fields.items() - now.fields.items()
                or earlier.occurrences != now.occurrences
            ):
                self.summary.warnings.append(
                    f"{record.id} was moved out of this project, so {self.file_name} "
                    "no longer changes it."
                )
        return staying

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
        _set_imported(finding, Imported(original_id, other_fields=record.other_fields), record)
        self.findings.changed(finding, "imported", f"from {self.file_name}")
        return finding

    def update(self, finding: Finding, record: Record) -> None:
        before = msgspec.structs.replace(finding)
        is_behind = TIERS.index(finding.tier) > TIERS.index(record.tier)
        is_reviewed = finding.tier == "human-reviewed"
        for name in WORDING_FIELDS:
            if self.file_wins(record, name, getattr(finding.wording, name), is_reviewed, is_behind):
                edit = {name: getattr(record, name)}
                finding.wording = msgspec.structs.replace(finding.wording, **edit)
        if self.file_wins(record, "class_", finding.class_, is_reviewed, is_behind):
            finding.class_ = record.class_
        is_decided, is_stale = finding.id in self.decided, self.has_old_status(record, finding)
        if self.file_wins(record, "status", finding.status, is_decided, is_stale):
            self.set_status(finding, record)
            finding.reason = record.own.reason or f"{record.status} in {self.file_name}"
        # A tier that the file had before may be a promotion that has since been undone.
        earlier = self.in_baseline(record.id)
        if not earlier or earlier.fields.get("tier") != public_digest(record.tier):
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
            is_known = public_digest(record.own.reason) == public_digest(finding.reason)
            return is_by_person and not is_known
        _, last_seen = self.times.get(finding.id, (None, None))
        return record.status == "closed" and bool(last_seen and last_seen > self.closed_at(record))

    def file_wins(
        self, record: Record, name: str, ours: str, is_settled: bool, is_behind: bool
    ) -> bool:
        theirs, earlier = public_digest(getattr(record, name)), self.in_baseline(record.id)
        was = earlier.fields[name] if earlier else None
        if theirs in (public_digest(ours), was):
            return False
        if is_behind or (is_settled and public_digest(ours) != was):
            self.summary.warnings.append(
                f"{record.id}: {self.file_name} gives another {name.rstrip('_')}. "
                "Rowen's is reviewed or newer, and stands."
            )
            return False
        return True

    def closed_at(self, record: Record) -> datetime:
        """The harness does not record when it closed a finding, so use the file's time."""
        return clock.as_utc(record.own.closed_at or self.saved_at)

    def set_status(self, finding: Finding, record: Record) -> None:
        finding.closed_at = self.closed_at(record) if record.status == "closed" else None
        if record.status in ("closed", "misfiled") and finding.status in ("open", "win"):
            finding.status_before_closing = finding.status
        finding.status = record.status

    def update_other_fields(self, finding: Finding, record: Record) -> None:
        """Rowen never edits these, so the file's are the newest."""
        earlier = self.in_baseline(record.id)
        was = earlier.other_fields if earlier else {}
        imported = imported_part(finding)
        fields = imported.other_fields
        for name in was.keys() - record.other_fields.keys():
            fields.pop(name, None)
        for name, value in record.other_fields.items():
            is_new = name not in fields or public_digest(value) != public_digest(fields[name])
            if is_new and name not in ("first_seen", "last_seen"):
                fields[name] = value
        _set_imported(finding, imported, record)

    def restore_listed(self, records: Sequence[Record]) -> set[str]:
        """What a file had absorbed stands alone once it is listed again, as when it recurs."""
        by_id = {found.id: record for record in records if (found := self.find(record))}
        back = set()
        for finding_id, record in by_id.items():
            heir = self.findings.get(finding_id)
            if heir and self.merges.get(finding_id, "").startswith((ABSORBED, GUESSED)):
                self.occurrences.take_back(heir, by_id.get(heir.id), record)
                self.separate(self.findings.by_id[finding_id], f"{self.file_name} lists it again")
                back.add(record.id)
        return back

    def separate(self, finding: Finding, reason: str) -> None:
        change, finding.merged_into = f"separated from {finding.merged_into}", None
        del self.merges[finding.id]
        self.findings.changed(finding, change, reason)

    def follow_groupings(self, missing: Sequence[str], records: Sequence[Record]) -> None:
        """The harness groups findings by deleting them and giving another their occurrences."""
        left = {name: self.named[name] for name in missing if not self.named[name].merged_into}
        guessed = self.guessed_merges(records)
        heirs = named_heirs(records, left | guessed)
        for name, finding in guessed.items():
            self.repair(name, finding, heirs.get(name))
        for name, finding in left.items():
            status = self.baseline.records[digest(name)].fields["status"]
            may_merge = public_digest(finding.status) == status and finding.tier != "human-reviewed"
            heir = heirs.get(name) or heir_by_evidence(records, name, self.baseline)
            if not (may_merge and self.merge_into(finding, heir)):
                self.summary.warnings.append(
                    f"{name} is gone from {self.file_name}, but stays in Rowen. "
                    "To be rid of it, merge, close or misfile it."
                )

    def guessed_merges(self, records: Sequence[Record]) -> dict[str, Finding]:
        """Those that went to one of these records. Rowen's own findings went by their events."""
        here = {found.id for found in map(self.find, records) if found}
        return {
            name: finding
            for name, finding in self.named.items()
            if self.merges.get(finding.id, "").startswith(GUESSED)
            and finding.cause.startswith(IMPORTED_CAUSE)
            and (heir := self.findings.get(finding.id))
            and heir.id in here
        }

    def repair(self, name: str, finding: Finding, heir: Record | None) -> None:
        wrong = finding.merged_into
        if heir and self.find(heir) is self.findings.get(finding.id):
            return
        self.separate(finding, f"{self.file_name} does not say that they are one")
        now = "stands alone again"
        if self.merge_into(finding, heir):
            now = f"is now part of {finding.merged_into}"
        self.summary.warnings.append(
            f"{name} had been merged into {wrong}, which {self.file_name} does not say. It {now}."
        )

    def merge_into(self, finding: Finding, heir: Record | None) -> bool:
        target = self.find(heir) if heir else None
        if not target or target.merged_into or target is finding:
            return False
        self.occurrences.move_to(finding, target)
        self.findings.merge(finding, target, ABSORBED + self.file_name)
        self.summary.merged += 1
        return True

    def merge_same_causes(self, added: list[Finding]) -> None:
        """Merge local findings into an imported, reviewed one of the same class and cause."""
        reviewed = {(one.class_, one.cause): one for one in added if one.tier == "human-reviewed"}
        new_ids = {one.id for one in added}
        for local in self.named.values():
            target = reviewed.get((local.class_, local.cause))
            if target and local.id not in new_ids and not local.merged_into:
                self.summary.merged += self.findings.absorb(local, target, "one cause")


def _set_imported(finding: Finding, imported: Imported, record: Record) -> None:
    firsts = (imported.first_seen, _extra_time(record, "first_seen"))
    lasts = (imported.last_seen, _extra_time(record, "last_seen"))
    imported.first_seen = min(filter(None, firsts), default=None)
    imported.last_seen = max(filter(None, lasts), default=None)
    finding.imported = None if imported == Imported() else msgspec.json.encode(imported).decode()


def _extra_time(record: Record, name: str) -> datetime | None:
    """`first_seen` or `last_seen`, unless it only repeats an occurrence's time to the second."""
    moment = parse_time(record.other_fields.get(name))
    times = filter(None, (occurrence_time(occurrence, record) for occurrence in record.occurrences))
    return None if moment in {time.replace(microsecond=0) for time in times} else moment
