"""Hints and guards count as telling, and a finding that goes on has a next step."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from rowen.findings.effects import BIAS, describe_effect, next_step, verdict_label
from rowen.register.effects import Delivery, load_overall_effects
from tests.support.effects import START, History


@pytest.fixture
def history(register):
    with register.read() as db:
        yield History(db)


def test_a_hint_is_a_telling_and_the_error_that_set_it_off_is_no_hit(history):
    history.sessions("p/a", 20, 30)
    for seconds in (-1, 1) * 15:
        history.firing("p/a", history.session("p/a", hit=True), seconds_before_hit=seconds)
    again = history.session("p/a", hit=True)
    history.firing("p/a", again, seconds_before_hit=0)
    first = history.rows["stored_occurrences"][-1]
    later = first["occurred_at"] + timedelta(minutes=5)
    history.rows["stored_occurrences"].append(first | {"key": "again", "occurred_at": later})
    history.firing("p/a", "never-harvested")
    effect = history.effects()["p/a"]
    assert (effect.told, effect.told_hits, effect.told_uncounted, effect.hinted) == (31, 1, 1, 32)
    # The error came in every one of them, so nothing may be said to have fallen.
    assert effect.verdict == "not enough data"
    assert BIAS not in describe_effect(effect)
    assert "`rowen guard draft p/a`" in describe_effect(effect)[-1]


def test_a_guard_is_counted_once_a_session_and_its_state_sets_the_next_step(history):
    for told in (True, True, None):
        session = history.session("p/a", hit=True, told=told)
        history.firing("p/a", session, "g", seconds_before_hit=60)
        history.firing("p/a", session, "g", seconds_before_hit=30)
    history.rows["stored_guards"].append(
        {"id": "g", "project": "p", "finding_id": "p/a", "definition": 'id = "g"\n'}
        | {"moment": "call", "say": "s", "added_at": START, "turned_on_at": START}
    )
    effect = history.effects()["p/a"]
    assert (effect.told, effect.told_hits, effect.guarded, effect.guarded_hits) == (3, 3, 3, 3)
    assert (effect.guard_state, effect.guard_firings, effect.hits_since_guard) == ("remind", 6, 3)
    for change, step in [
        ({}, 'then = "block"'),
        ({"guard_state": "stop"}, "reword its `say`"),
        ({"guard_state": "off"}, "rowen guard on g"),
        ({"guard_state": None, "guard_id": None}, "rowen edit p/a --text"),
        ({"hits_since_guard": 0}, "nothing yet"),
        ({"hits_since_guard": 7}, "rowen guard draft p/a"),
        ({"guard_firings": 12, "needs_check": False}, "rowen guard off g"),
    ]:
        assert step in next_step(replace(effect, **change))
    assert next_step(replace(effect, needs_check=False)) == ""
    for change, label in [
        ({}, "despite its guard"),
        ({"hits_since_guard": 0}, "now guarded"),
        ({"guard_state": "off"}, "turn its guard on"),
        ({"guard_state": None, "guard_id": None}, "draft a guard"),
    ]:
        assert label in verdict_label(replace(effect, **change))
    history.db.execute("UPDATE stored_guards SET added_at = added_at + INTERVAL 1000 DAY")
    assert history.effects()["p/a"].guard_firings == 0


def test_a_rule_that_holds_everywhere_is_counted_in_every_project(history):
    history.finding("*/rule")
    history.sessions("p/a", 0, 2)
    for name in ("p/a", "q/b"):
        session = history.session(name)
        moment = history.rows["sessions"][-1]["started_at"]
        history.deliveries.append(Delivery(session, "*/rule", moment, holdout=0.5))
    effect = history.effects()["*/rule"]
    assert (effect.told, effect.told_uncounted, effect.before) == (2, 0, 2)
    assert [row.project for row in load_overall_effects(history.db)] == [None, "p", "q"]
