"""Merging one project's records into its findings.

A difference between a record and its finding is settled against the baseline: the side that
changed wins. If both did, or there is no baseline, the file wins unless a person decided in Rowen.
A record from before a review or a decision, as a checkout of an older commit gives, never wins.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import count

import msgspec

from rowen import clock
from rowen.exchange.baselines import (
    WORDING_FIELDS,
    Baseline,
    OccurrenceRef,
    RecordDigests,
    digest,
    digest_record,
    load_baseline,
    make_ref,
    public_digest,
)
from rowen.exchange.records import (
    IMPORTED_CAUSE,
    by_name,
    imported_part,
    load_occurrences,
    parse_time,
    text_field,
)
from rowen.exchange.source import Source
from rowen.findings.lifecycle import PERSON, Findings
from rowen.register.findings import reasons_given_by
from rowen.register.queries import first_and_last_seen
from rowen.schemas.exchange import Imported, ImportSummary, Json, Record, StoredOccurrence
from rowen.schemas.findings import TIERS, Finding, Wording
from rowen.text.similarity import terms

SUFFIX_CHARACTERS = 6
MIN_SHARED_TERMS = 2
COLUMNS = ("session_id", "compact_event_id", "goal_id", "goal_prompt")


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
        self.times = first_and_last_seen(findings.db)

    def find(self, record: Record) -> Finding | None:
        finding = self.named.get(record.id) or self.findings.by_id.get(record.id)
        return finding if finding and finding.project == self.project else None

    def in_baseline(self, name: str) -> RecordDigests | None:
        return self.baseline.records.get(digest(name))

    def apply(self, records: Sequence[Record], missing: Sequence[str], keep_keys: bool) -> None:
        """`missing` have left the file. `keep_keys`: the records' events are this project's."""
        known = {record.id: found for record in records if (found := self.find(record))}
        added = {record.id: self.add(record) for record in records if record.id not in known}
        for record in records:
            if record.id in known and not known[record.id].merged_into:
                self.update(known[record.id], record)
        for name in missing:
            self.follow_grouping(name, records)
        for record in records:
            finding = self.findings.get((known.get(record.id) or added[record.id]).id)
            if finding:
                earlier = self.in_baseline(record.id) if record.id in known else None
                may_reopen = record.id in known and record.status == "open"
                self.summary.occurrences_added += self.occurrences.add(
                    finding, record, earlier, keep_keys, may_reopen, f"from {self.file_name}"
                )
        self.merge_same_causes(list(added.values()))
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

    def follow_grouping(self, name: str, records: Sequence[Record]) -> None:
        """The harness groups findings by deleting them and giving another their occurrences."""
        finding, earlier = self.named[name], self.in_baseline(name)
        if finding.merged_into or not earlier:
            return
        has_same_status = public_digest(finding.status) == earlier.fields["status"]
        may_merge = has_same_status and finding.tier != "human-reviewed"
        record = _grouping_target(records, finding, earlier, self.baseline) if may_merge else None
        target = record and self.find(record)
        if target and not target.merged_into:
            self.occurrences.move_to(finding, target)
            self.findings.merge(finding, target, f"grouped in {self.file_name}")
            self.summary.merged += 1
        else:
            self.summary.warnings.append(
                f"{name} is gone from {self.file_name}, but stays in Rowen. "
                "To be rid of it, close or misfile it."
            )

    def merge_same_causes(self, added: list[Finding]) -> None:
        """Merge local findings into an imported, reviewed one of the same class and cause."""
        reviewed = {(one.class_, one.cause): one for one in added if one.tier == "human-reviewed"}
        new_ids = {one.id for one in added}
        for local in self.named.values():
            target = reviewed.get((local.class_, local.cause))
            if target and local.id not in new_ids and not local.merged_into:
                self.summary.merged += self.findings.absorb(local, target, "one cause")


def _grouping_target(
    records: Sequence[Record], gone: Finding, was: RecordDigests, baseline: Baseline
) -> Record | None:
    """The new or changed record that has all the occurrences of a finding that left the file.

    The goal harness does not record which it was. Many findings can come from one session, so
    if the occurrences could as well be another finding's, the words must agree too.
    """
    places = {ref.place for ref in was.occurrences}
    events = {ref.event for ref in was.occurrences if ref.event}
    words = set(terms(f"{gone.wording.title} {gone.wording.why}"))
    stayed = [baseline.records.get(digest(record.id)) for record in records]
    unique_places = places - {ref.place for one in stayed if one for ref in one.occurrences}
    ranked = []
    for record, before in zip(records, stayed, strict=True):
        now = digest_record(record)
        if places and now != before and places <= {ref.place for ref in now.occurrences}:
            has_its_event = any(ref.event in events for ref in now.occurrences)
            shared_terms = len(words & set(terms(f"{record.title} {record.why}")))
            if has_its_event or unique_places or shared_terms >= MIN_SHARED_TERMS:
                ranked.append(((has_its_event, shared_terms), record))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _set_imported(finding: Finding, imported: Imported, record: Record) -> None:
    firsts = (imported.first_seen, _extra_time(record, "first_seen"))
    lasts = (imported.last_seen, _extra_time(record, "last_seen"))
    imported.first_seen = min(filter(None, firsts), default=None)
    imported.last_seen = max(filter(None, lasts), default=None)
    finding.imported = None if imported == Imported() else msgspec.json.encode(imported).decode()


class OccurrenceImport:
    """Imports one project's occurrences, each only once."""

    def __init__(self, findings: Findings, project: str, added: list[StoredOccurrence]) -> None:
        """`added` gathers the new occurrences of all the file's projects, to keep keys unique."""
        self.findings = findings
        self.added = added
        stored = load_occurrences(findings.db)
        self.keys = {key for own in stored.values() for key in own} | {row.key for row in added}
        self.refs = {
            finding.id: {key: make_ref(one) for key, one in stored[finding.id].items()}
            for finding in findings.by_id.values()
            if finding.project == project
        }
        self.events = {ref.event for own in self.refs.values() for ref in own.values()}

    def add(
        self,
        finding: Finding,
        record: Record,
        earlier: RecordDigests | None,
        keep_keys: bool,
        may_reopen: bool,
        reason: str,
    ) -> int:
        """Add what neither the finding nor the baseline has; return how many that was."""
        held = self.refs.setdefault(finding.id, {})
        before = earlier.occurrences if earlier else []
        refs = list(map(make_ref, record.occurrences))
        named = {ref.event for ref in refs if ref.event}
        places = _count_places(held.values(), named) | _count_places(before, named)
        known_before = {ref.event for ref in before}
        count_before = len(held)
        for occurrence, ref in zip(record.occurrences, refs, strict=True):
            if ref.event and (ref.event in self.events or ref.event in known_before):
                continue
            if not ref.event and places[ref.place] > 0:
                places[ref.place] -= 1
                continue
            key = self.free_key(
                finding, ref, text_field(occurrence, "event_key") if keep_keys else None
            )
            held[key] = ref
            self.added.append(StoredOccurrence(finding.id, key))
            self.events.add(ref.event)
            occurred_at = _occurrence_time(occurrence, record)
            row = {name: text_field(occurrence, name) for name in COLUMNS}
            given = msgspec.json.encode(occurrence).decode()
            self.findings.add_imported(
                finding, {"key": key, "occurred_at": occurred_at, "imported": given, **row}, reason
            )
            if may_reopen and occurred_at:
                self.findings.reopen_if_after_closing(finding, occurred_at, reason)
        return len(held) - count_before

    def free_key(self, finding: Finding, ref: OccurrenceRef, event_key: str | None) -> str:
        """Prefers the event's own key, so that harvesting the event later adds nothing."""
        key = event_key
        numbers = count(len(self.keys))
        while not key or key in self.keys:
            key = f"imported:{digest([finding.id, ref, next(numbers)])}"
        self.keys.add(key)
        return key

    def move_to(self, absorbed: Finding, target: Finding) -> None:
        """Before a merge: as the goal harness does, keep one eventless occurrence per place."""
        held = self.refs.setdefault(target.id, {})
        places = {ref.place for ref in held.values()}
        for key, ref in self.refs.pop(absorbed.id).items():
            if ref.event or ref.place not in places:
                held[key] = ref
            else:
                self.findings.drop_occurrence(key)


def _count_places(refs: Iterable[OccurrenceRef], other_than: set[str]) -> Counter[str]:
    return Counter(ref.place for ref in refs if ref.event not in other_than)


def _occurrence_time(occurrence: Json, record: Record) -> datetime | None:
    """The goal harness gives only the day, whose midnight may be before `first_seen`."""
    if exact := parse_time(occurrence.get("occurred_at")):
        return exact
    day = parse_time(occurrence.get("date"))
    first_seen = parse_time(record.other_fields.get("first_seen"))
    return max(day, first_seen) if day and first_seen and day.date() == first_seen.date() else day


def _extra_time(record: Record, name: str) -> datetime | None:
    """`first_seen` or `last_seen`, unless it only repeats an occurrence's time to the second."""
    moment = parse_time(record.other_fields.get(name))
    times = filter(
        None, (_occurrence_time(occurrence, record) for occurrence in record.occurrences)
    )
    return None if moment in {time.replace(microsecond=0) for time in times} else moment
