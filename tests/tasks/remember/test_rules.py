"""Every rule of the schema, with values that pass and values that fail."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowen.tasks.remember.config import Config
from rowen.tasks.remember.rules import METADATA, TOP_LEVEL, broken_rules
from rowen.tasks.remember.sources import Context
from rowen.tasks.remember.validate import stamp, unknown_keys
from tests.support.mem0 import payload

CONFIG = Config(user_id="tester")
TEXTS = (["x"], ["", " \n", 5])
VALUES = {
    "text": TEXTS,
    "user_id": TEXTS,
    "agent_id": (["executive"], ["worker", "Executive"]),
    "app_id": (
        ["shop", "9-lives", "_global", "_executive", "_skill-pdf"],
        ["Shop", "-shop", "a_b", "shop\n", "_other", "_skill-", "_skill-PDF", "", None],
    ),
    "run_id": (["2026-03-01", "2026-99-99 any\nthing"], ["run-2026-03-01", "٢٠٢٦-٠٣-٠١", 2026]),
    "immutable": ([True, False], ["true", 1]),
    "metadata": ([payload()["metadata"]], [None, [], "x"]),
    "metadata.schema_version": TEXTS,
    "metadata.env": (["test", "dev", "prod"], ["staging", "PROD"]),
    "metadata.cohort": (["a", None], ["", 1]),
    "metadata.type": (["semantic", "procedural", "episodic", "reflective"], ["fact", None, []]),
    "metadata.category": (["technical", "functional", "project"], ["other"]),
    "metadata.importance": (["critical", "high", "medium", "low"], ["urgent"]),
    "metadata.confidence": ([0, 0.5, 1], [-0.1, 1.1, True, "0.5", float("nan"), None]),
    "metadata.trigger": (["post-retro", "spec-merge", "practice-loop"], ["cron", None, {}]),
    "metadata.actor": (["executive", "human"], ["robot"]),
    "metadata.worker_vendor": ([], ["claude", None]),
    "metadata.source": (
        ["nowhere.md", "work-in-progress.md", "goals.md.bak", "bug-reports/1.md", "state.json"],
        [
            *("", "progress.md", "a/needs-you.md", "a\\QUEUE.md", "completed.md#today"),
            *("goals.md:12", "loop-state.json", "work/reports/week.md"),
        ],
    ),
    "metadata.harvest_run": (["2026-03-01-manual-ci"], ["2026-03-01-other", "undated"]),
    "metadata.outcome": (["success", "failure", "partial"], ["done", None]),
    "metadata.tags": ([[], ["ECONN_RESET", "a-1"], ["t"] * 8], [["t"] * 9, "t", None]),
    "metadata.expires_at": (
        ["2026-03-01T09:00:00", "2026-03-01T09:00:00.5Z"],
        ["2026-03-01", None],
    ),
}


def stamped(given):
    return stamp(given, Context(), CONFIG)


def broken(given):
    return {field for field, _ in broken_rules(stamped(given))}


def with_value(field, value):
    given = payload()
    parent, _, name = field.rpartition(".")
    (given[parent] if parent else given)[name] = value
    return given


def cases(side):
    return [(field, value) for field, sides in VALUES.items() for value in sides[side]]


def test_every_field_has_cases():
    assert set(VALUES) == {*TOP_LEVEL, *(f"metadata.{name}" for name in METADATA)}


@pytest.mark.parametrize(("field", "value"), cases(0))
def test_passes(field, value):
    assert broken(with_value(field, value)) == set()


@pytest.mark.parametrize(("field", "value"), cases(1))
def test_fails(field, value):
    assert field in broken(with_value(field, value))


@pytest.mark.parametrize("tag", ["", "_a", "a b", "a\n", "é", 3])
def test_a_bad_tag_is_named_by_position(tag):
    assert broken(payload(metadata={"tags": ["ok", tag]})) == {"metadata.tags[1]"}


def test_a_principle_must_be_immutable():
    assert broken(payload(metadata={"type": "principle"})) == {"immutable"}
    assert broken(payload(metadata={"type": "principle"}, immutable=True)) == set()
    assert broken(payload(metadata={"type": "principle", "trigger": "spec-merge"})) == set()


@pytest.mark.parametrize("trigger", ["post-run", "failure-diagnosis"])
def test_a_worker_needs_a_known_vendor(trigger):
    for vendor in ("claude", "codex", "kimi", "kimi-cli", "kimi-wire"):
        assert broken(payload(metadata={"trigger": trigger, "worker_vendor": vendor})) == set()
    for vendor in ({}, {"worker_vendor": "other"}, {"worker_vendor": None}):
        given = payload(metadata={"trigger": trigger, **vendor})
        assert broken(given) == {"metadata.worker_vendor"}


def test_the_actor_follows_the_trigger():
    triggers = ["post-run", "post-retro", "spec-merge", "practice-loop", "unknown"]
    actors = [stamped(payload(metadata={"trigger": t}))["metadata"]["actor"] for t in triggers]
    assert actors == ["worker", "human", "human", "executive", "executive"]


def test_a_supplied_value_is_kept_and_a_null_is_filled():
    result = stamped(payload(metadata={"trigger": "spec-merge", "env": None}, immutable=False))
    assert (result["immutable"], result["metadata"]["env"]) == (False, "prod")


def test_unknown_keys_are_named_and_dropped():
    given = payload(metadata={"mood": "good"}, colour="red")
    assert unknown_keys(given) == ["colour", "metadata.mood"]
    assert stamped(given) == stamped(payload())


SCALARS = st.none() | st.booleans() | st.floats() | st.text(max_size=5)


@given(st.sampled_from(list(VALUES)), st.recursive(SCALARS, st.lists, max_leaves=3))
def test_stamping_twice_changes_no_verdict(field, value):
    given = with_value(field, value)
    assert broken(stamped(given)) == broken(given)
