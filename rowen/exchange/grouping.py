"""Telling which record the harness grouped a finding into. It leaves no note of that."""

from collections.abc import Sequence

from rowen.exchange.baselines import Baseline, Seen, digest, seen
from rowen.schemas.exchange import Record
from rowen.schemas.findings import Finding
from rowen.text.similarity import terms

MIN_SHARED_TERMS = 2


def heir_among(
    records: Sequence[Record], gone: Finding, was: Seen, baseline: Baseline
) -> Record | None:
    """The new or changed record that has all the occurrences of a finding that left the file.

    Many findings can come from one session. Where the occurrences could as well be another's,
    the words must agree too.
    """
    places = {mark.place for mark in was.occurrences}
    events = {mark.event for mark in was.occurrences if mark.event}
    words = set(terms(f"{gone.wording.title} {gone.wording.why}"))
    stayed = [baseline.records.get(digest(record.id)) for record in records]
    is_telling = bool(places - {mark.place for one in stayed if one for mark in one.occurrences})
    ranked = []
    for record, before in zip(records, stayed, strict=True):
        now = seen(record)
        if places and now != before and places <= {mark.place for mark in now.occurrences}:
            has_its_event = any(mark.event in events for mark in now.occurrences)
            shared_terms = len(words & set(terms(f"{record.title} {record.why}")))
            if has_its_event or is_telling or shared_terms >= MIN_SHARED_TERMS:
                ranked.append(((has_its_event, shared_terms), record))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None
