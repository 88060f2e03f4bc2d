"""What `rowen evolve` does before any model is asked."""

import os
import shutil

import pytest

from rowen.errors import RowenError
from rowen.flows.evolve import evolve
from tests.support.evolving import entry, rule
from tests.support.skills import files_in, write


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


def test_without_a_model_or_a_terminal_it_says_so(shop, rowen, model):
    assert "required_tool_missing" in rowen("evolve", "--project", shop.root).err
    result = rowen("evolve", "--project", shop.root, "--model", model.spec)
    assert (result.code, "--dry-run" in result.err, model.requests) == (1, True, [])
    shutil.rmtree(shop.root / ".claude")
    assert "There is no trace" in rowen("evolve", "--project", shop.root).out


def test_a_live_lock_is_respected_and_a_stale_one_overwritten(shop, run):
    write(shop.lock, "another tool")
    with pytest.raises(RowenError, match="holds the lock"):
        run([])
    os.utime(shop.lock, (0, 0))
    assert run([]).processed == 1


def test_a_dry_run_without_a_model_reports_the_triage_and_the_counts(shop):
    shop.traced(entry("fine"), entry("old", days=15), entry("about-me", "user"))
    shop.skill("storage", rule(1, "Pool, close"), rule(2, "Pool"))
    shop.skill("web", rule(1, "close, Pool"))
    before = files_in(shop.root)

    report = evolve(project=shop.root, dry_run=True)

    assert files_in(shop.root) == before
    assert (report.expired, report.pending) == (1, 2)
    assert [(one.priority, one.slugs) for one in report.triage] == [("P1", ["fine"])]
    assert report.counts == {"within_skill": 1, "identical_across_skills": 1, "cross_skill": 2}
    assert [note.split()[0] for note in report.notes] == ["Feedback", "Capture", "Proposals"]
