"""Tables that break their rules are refused, in words that quote none of their values."""

from datetime import datetime

import pytest
from msgspec.structs import replace

from rowen.register.candidates import save_candidates
from rowen.register.findings import add_occurrences
from rowen.schemas.contracts import BrokenContract, broken_rules
from rowen.schemas.events import Event
from rowen.schemas.findings import Candidate, Wording
from rowen.schemas.tables import events_table

MOMENT = datetime(2026, 3, 2)
EVENT = Event("e", 0, "s", "prompt", MOMENT, "Hello.", 0)
CANDIDATE = Candidate(
    event_id="e:0",
    session_id="s",
    occurred_at=MOMENT,
    class_="correction",
    cause="tabs",
    quote="A private remark.",
    wording=Wording("Tabs", "", "Use tabs."),
)


@pytest.mark.parametrize(
    ("name", "value"),
    [("entry_id", ""), ("block", -1), ("kind", "shout"), ("occurred_at", None), ("form", "odd")],
)
def test_a_bad_event_is_named_by_its_column(name, value):
    [rule] = broken_rules("events", events_table([EVENT, replace(EVENT, **{name: value})]))
    assert rule.startswith(f"{name}: ")


def test_events_may_repeat_until_they_are_stored():
    twice = events_table([EVENT, EVENT])
    assert broken_rules("events", twice) == []
    assert broken_rules("event keys", twice) != []


@pytest.mark.parametrize(
    "store",
    [
        lambda db: save_candidates(db, [CANDIDATE, replace(CANDIDATE, cause="spaces")]),
        lambda db: save_candidates(db, [replace(CANDIDATE, outcome="A private remark.")]),
        lambda db: add_occurrences(db, [("one", CANDIDATE), ("other", CANDIDATE)]),
        lambda db: add_occurrences(db, [("one", replace(CANDIDATE, quote=""))]),
    ],
    ids=["one identity twice", "unknown outcome", "one event twice", "no quote"],
)
def test_bad_evidence_is_refused(register, store):
    with register.read() as db, pytest.raises(BrokenContract) as refusal:
        store(db)
    assert "private" not in str(refusal.value)
