"""From drafts to approved writes."""

import re

import pytest

from rowen.engine.dag import flow, task
from rowen.tasks.evolve.rules import parse_rules
from tests.support.evolving import distilling, draft, entry, rule
from tests.support.skills import PersonBetweenTasks, append, asked_for, files_in, terminal


def outcomes(report):
    return [(one.writes[0].operation, one.outcome) for one in report.proposals]


def test_through_a_real_terminal(shop, model, query):
    other = draft(pattern="warm-cache", title="Warm the cache", anchors=["method:db/Pool:close"])
    model.script = distilling([other, draft()])
    with terminal("evolve", "--project", shop.root, "--model", model.spec) as session:
        session.press("Write it?", "n")
        session.type("Why not?", "Too wide")
        session.type("later proposals", "Only for services")
        session.press("Write it?", "y")
        shown = session.child.before
        assert session.finish()[0] == 0
    assert all(part in shown for part in ("Append", "Anchors:", "close-pool", "Risk", "high"))
    added = parse_rules(shop.rules.read_text())[1]
    assert (added.label, added.anchors) == ("Rule 2", draft()["anchors"])
    assert all(draft()[part] in added.text for part in ("what", "why"))
    trace = shop.trace.read_text()
    assert "pattern: warm-cache\nreason: Too wide\neffect: Only for services" in trace
    assert re.search(r"<!-- PROCESSED ts:[\d-]{10}T[\d:]{8}Z entries:1 proposals:2 -->", trace)
    assert "<!-- TRACE" not in trace
    assert query("SELECT decision FROM evolve_decisions ORDER BY 1") == [
        ("approved",),
        ("rejected",),
    ]


def test_a_similar_rule_is_merged_and_its_diff_shown(shop, run):
    shop.skill("storage", rule(1, "class:db/Pool"), rule(2, "Cache"))
    assert outcomes(run([draft()], "y")) == [("Merge", "approved")]
    assert "-Keep it short.\n" in shop.person.saw
    first, second = parse_rules(shop.rules.read_text())
    assert (first.anchors, "and close it" in first.text) == (draft()["anchors"], True)
    assert second.text == rule(2, "Cache").strip()


def test_a_rule_whose_anchors_are_all_gone_is_retired_first(shop, run):
    shop.skill("storage", rule(1, "Cache, Vanished"), rule(2, "class:db/Vanished", "word " * 1990))
    assert outcomes(run([draft()], "y", "y")) == [("Retire", "approved"), ("Append", "approved")]
    assert "0 matches: git grep" in shop.person.saw
    assert [one.retired for one in parse_rules(shop.rules.read_text())] == [False, True, False]


def test_a_full_file_blocks_the_write_and_the_entry_stays(shop, run):
    shop.skill("storage", rule(1, "Cache", "word " * 1990))
    before = files_in(shop.root)
    report = run([draft()])
    assert outcomes(report) == [("Append", "blocked")]
    assert ("over capacity" in report.proposals[0].reason, files_in(shop.root)) == (True, before)


def test_an_earlier_rejection_is_shown_to_the_model_and_honoured(shop, run, model):
    run([draft()], "n", "Too wide", "")
    append(shop.trace, entry("close-pool-again"))
    assert outcomes(run([draft()])) == [("Append", "withheld")]
    assert "reason: Too wide" in asked_for(model, "Distilled")[-1].text


def test_when_content_and_anchors_disagree_both_skills_are_offered(shop, run):
    web = shop.skill("web", rule(1, "class:db/Pool, close"))
    before = shop.rules.read_bytes()
    assert outcomes(run([draft()], "2")) == [("Merge", "approved")]
    assert ("and close it" in web.read_text(), shop.rules.read_bytes()) == (True, before)


def test_an_entry_appended_meanwhile_and_one_put_off_stay_pending(shop, run):
    shop.traced(entry("first"), entry("second", days=2))
    drafts = [draft(), draft(evidence=["e2"], pattern="other", title="Other", anchors=[])]
    report = run(drafts, lambda: (append(shop.trace, entry("meanwhile")), "y")[1], "l")
    assert report.processed == 1
    assert re.findall(r"slug:(\S+)", shop.trace.read_text()) == ["second", "meanwhile"]


def test_a_dry_run_shows_proposals_and_changes_nothing(shop, run):
    before = files_in(shop.root)
    assert outcomes(run([draft()], dry_run=True)) == [("Append", "proposed")]
    assert files_in(shop.root) == before


def test_the_person_of_these_tests_notices_a_question_from_inside_a_task():
    @flow
    def asking_inside():
        task(lambda: PersonBetweenTasks("y").write("Well?"))()

    with pytest.raises(AssertionError, match="inside a task"):
        asking_inside()


def test_a_draft_that_cites_nothing_leaves_its_entries_pending(run):
    report = run([draft(evidence=["e9"])])
    assert outcomes(report) == [("Append", "withheld")]
    assert (report.processed, report.notes) == (0, ["Still pending: 1 entry."])
