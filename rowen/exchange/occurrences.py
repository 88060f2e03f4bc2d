"""Importing the occurrences of records, each only once."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from itertools import count

import msgspec

from rowen.exchange.baselines import (
    OccurrenceRef,
    RecordDigests,
    digest,
    make_ref,
)
from rowen.exchange.records import (
    load_occurrences,
    parse_time,
    text_field,
    without,
)
from rowen.findings.lifecycle import Findings
from rowen.schemas.exchange import Json, Record, StoredOccurrence
from rowen.schemas.findings import Finding

COLUMNS = ("session_id", "compact_event_id", "goal_id", "goal_prompt")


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
        self.undated = {
            key
            for own in stored.values()
            for key, one in own.items()
            if one.get("date") and not (parse_time(one["date"]) or one.get("occurred_at"))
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
        redated = self.drop_redated(held, record)
        before = [ref for ref in (earlier.occurrences if earlier else []) if ref not in redated]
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
            occurred_at = occurrence_time(occurrence, record)
            row = {name: text_field(occurrence, name) for name in COLUMNS}
            given = msgspec.json.encode(without(occurrence, "quote")).decode()
            self.findings.add_imported(
                finding, {"key": key, "occurred_at": occurred_at, "imported": given, **row}, reason
            )
            if may_reopen and occurred_at:
                self.findings.reopen_if_after_closing(finding, occurred_at, reason)
        return len(held) - count_before

    def drop_redated(self, held: dict[str, OccurrenceRef], record: Record) -> set[OccurrenceRef]:
        """An occurrence whose date could not be read is imported anew once it can."""
        if not (undated := self.undated & held.keys()):
            return set()
        unread = {make_ref(one) for one in record.occurrences if not parse_time(one.get("date"))}
        dated = set(map(make_ref, record.occurrences)) - unread
        return {
            self.drop(held, key) for key in undated if held[key] in dated and not held[key].event
        }

    def take_back(self, heir: Finding, its_record: Record | None, record: Record) -> None:
        """Drop from a former heir what the file gives only to `record`."""
        held = self.refs.setdefault(heir.id, {})
        others = set(map(make_ref, record.occurrences))
        others -= set(map(make_ref, its_record.occurrences)) if its_record else others
        for key in [key for key, ref in held.items() if ref in others and not ref.event]:
            self.drop(held, key)

    def drop(self, held: dict[str, OccurrenceRef], key: str) -> OccurrenceRef:
        self.findings.drop_occurrence(key)
        return held.pop(key)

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
        for key, ref in self.refs.pop(absorbed.id, {}).items():
            if ref.event or ref.place not in places:
                held[key] = ref
            else:
                self.findings.drop_occurrence(key)


def _count_places(refs: Iterable[OccurrenceRef], other_than: set[str]) -> Counter[str]:
    return Counter(ref.place for ref in refs if ref.event not in other_than)


def occurrence_time(occurrence: Json, record: Record) -> datetime | None:
    """The goal harness gives only the day, whose midnight may be before `first_seen`."""
    if exact := parse_time(occurrence.get("occurred_at")):
        return exact
    day = parse_time(occurrence.get("date"))
    first_seen = parse_time(record.other_fields.get("first_seen"))
    return max(day, first_seen) if day and first_seen and day.date() == first_seen.date() else day
