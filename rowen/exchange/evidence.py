"""Adding a record's occurrences to its finding, each once."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from itertools import count

import msgspec

from rowen.exchange.baselines import Mark, Seen, digest, mark_of
from rowen.exchange.payloads import load_occurrences
from rowen.exchange.records import moment_in, text_in
from rowen.findings.lifecycle import Findings
from rowen.schemas.exchange import Json, Record
from rowen.schemas.findings import Finding

COLUMNS = ("session_id", "compact_event_id", "goal_id", "goal_prompt")


class Evidence:
    """One project's occurrences during an import."""

    def __init__(self, findings: Findings, project: str) -> None:
        self.findings = findings
        stored = load_occurrences(findings.db)
        self.keys = {key for own in stored.values() for key in own}
        self.marks = {
            finding.id: {key: mark_of(one) for key, one in stored[finding.id].items()}
            for finding in findings.by_id.values()
            if finding.project == project
        }
        self.events = {mark.event for own in self.marks.values() for mark in own.values()}

    def add(
        self,
        finding: Finding,
        record: Record,
        seen: Seen | None,
        is_home: bool,
        may_reopen: bool,
        reason: str,
    ) -> int:
        """Add what neither the finding nor the baseline has; say how many that was."""
        held = self.marks.setdefault(finding.id, {})
        before = seen.occurrences if seen else []
        marks = list(map(mark_of, record.occurrences))
        named = {mark.event for mark in marks if mark.event}
        places = places_of(held.values(), named) | places_of(before, named)
        forgotten = {mark.event for mark in before}
        count_before = len(held)
        for occurrence, mark in zip(record.occurrences, marks, strict=True):
            if mark.event and (mark.event in self.events or mark.event in forgotten):
                continue
            if not mark.event and places[mark.place] > 0:
                places[mark.place] -= 1
                continue
            key = self.free_key(
                finding, mark, text_in(occurrence, "event_key") if is_home else None
            )
            held[key] = mark
            self.events.add(mark.event)
            occurred_at = time_of(occurrence, record)
            row = {name: text_in(occurrence, name) for name in COLUMNS}
            given = msgspec.json.encode(occurrence).decode()
            self.findings.add_imported(
                finding, {"key": key, "occurred_at": occurred_at, "imported": given, **row}, reason
            )
            if may_reopen and occurred_at:
                self.findings.reopen_if_after_closing(finding, occurred_at, reason)
        return len(held) - count_before

    def free_key(self, finding: Finding, mark: Mark, event_key: str | None) -> str:
        """Under its event's own key, an occurrence is not counted again if that is harvested."""
        key = event_key
        numbers = count(len(self.keys))
        while not key or key in self.keys:
            key = f"imported:{digest([finding.id, mark, next(numbers)])}"
        self.keys.add(key)
        return key

    def hand_over(self, absorbed: Finding, heir: Finding) -> None:
        """Prepare a grouping, after which the harness has one occurrence for each place."""
        held = self.marks.setdefault(heir.id, {})
        places = {mark.place for mark in held.values()}
        for key, mark in self.marks.pop(absorbed.id).items():
            if mark.event or mark.place not in places:
                held[key] = mark
            else:
                self.findings.drop_occurrence(key)


def places_of(marks: Iterable[Mark], other_than: set[str]) -> Counter[str]:
    return Counter(mark.place for mark in marks if mark.event not in other_than)


def time_of(occurrence: Json, record: Record) -> datetime | None:
    """The harness gives only the day, which must not come out earlier than the first sighting."""
    if exact := moment_in(occurrence.get("occurred_at")):
        return exact
    day = moment_in(occurrence.get("date"))
    first_seen = moment_in(record.other_fields.get("first_seen"))
    return max(day, first_seen) if day and first_seen and day.date() == first_seen.date() else day


def extra_stamp(record: Record, name: str) -> datetime | None:
    """A seen stamp, unless it is only an occurrence's time without the fraction of a second."""
    stamp = moment_in(record.other_fields.get(name))
    times = filter(None, (time_of(occurrence, record) for occurrence in record.occurrences))
    return None if stamp in {time.replace(microsecond=0) for time in times} else stamp
