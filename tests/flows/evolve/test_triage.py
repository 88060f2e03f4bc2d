"""What `rowen evolve` does before any model is asked."""

import os
import shutil

import pytest

from rowen.errors import RowenError
from rowen.flows.evolve import evolve
from tests.support.evolving import entry, rule
from tests.support.skills import SAVED_AS, files_in, write


def preview(shop):
    before = files_in(shop.root)
    report = evolve(project=shop.root, dry_run=True)
    assert files_in(shop.root) == before
    return report


@pytest.mark.parametrize("saved", [str.encode, *SAVED_AS.values()], ids=["clean", *SAVED_AS])
def test_entries_of_every_schema_are_ordered_by_priority_then_age(shop, saved):
    shop.traced(
        entry(schema=1, days=3, fields="correction: auto:major\n"),
        entry(schema=2, fields="correction: _\n"),
        entry("context", "project", schema=3),
        entry("proven", "reference", "true"),
        entry("older", days=5),
        entry("newer", days=2),
        entry("in-pipeline", validated="pending-pipeline"),
        entry("refused", "project", "false"),
    )
    shop.trace.write_bytes(saved(shop.trace.read_text()))
    assert [(one.priority, *one.slugs) for one in preview(shop).triage] == [
        ("P0", "refused"),
        ("P1", "newer"),
        ("P1", "older"),
        ("P2", "proven"),
        ("P3", "context"),
        ("P4",),
    ]


def test_a_newer_schema_changes_nothing(shop, run):
    shop.traced(entry("old", days=40), entry("new", schema=5))
    before = files_in(shop.root)
    with pytest.raises(RowenError, match="Unsupported trace schema version 5"):
        run([])
    assert files_in(shop.root) == before


def test_expiry_is_strict_and_deletes_nothing(shop, run, query, model):
    piped = {"validated": "pending-pipeline"}
    shop.traced(
        entry("late", days=15), entry(days=14), entry(days=8, **piped), entry(days=7, **piped)
    )
    report = run([])
    text = shop.trace.read_text()
    counts = [text.count(f"status:{name}") for name in ("expired", "invalid", "pending")]
    assert (counts, text.count("validated: invalid")) == ([1, 1, 2], 1)
    assert (len(query("FROM expired_feedback")), model.requests) == (1, [])
    assert any("Wait for more traces" in note for note in report.notes)


def test_a_live_lock_is_respected_and_a_stale_one_overwritten(shop, run):
    write(shop.lock, "another tool")
    with pytest.raises(RowenError, match="holds the lock"):
        run([])
    os.utime(shop.lock, (0, 0))
    assert run([]).processed == 1


def test_the_three_counts_skip_retired_and_unanchored_rules(shop):
    retired = rule(3, "Pool").replace("### ", "### [RETIRED] ")
    shop.skill("storage", rule(1, "Pool, close"), rule(2, "class:db/x:POOL"), retired, rule(4, ""))
    shop.skill("web", rule(1, "close, Pool"), rule(2, ""))
    assert preview(shop).counts == {
        "within_skill": 1,
        "identical_across_skills": 1,
        "cross_skill": 2,
    }


def test_a_snapshot_of_another_type_is_noted_as_mis_scoped(shop):
    shop.traced(entry("fine"), entry("about-me", "user"))
    assert any("mis-scoped" in note and "about-me" in note for note in preview(shop).notes)


def test_without_a_model_or_a_terminal_it_says_so(shop, rowen, model):
    assert "required_tool_missing" in rowen("evolve", "--project", shop.root).err
    result = rowen("evolve", "--project", shop.root, "--model", model.spec)
    assert (result.code, "--dry-run" in result.err, model.requests) == (1, True, [])
    shutil.rmtree(shop.root / ".claude")
    assert "There is no trace" in rowen("evolve", "--project", shop.root).out
