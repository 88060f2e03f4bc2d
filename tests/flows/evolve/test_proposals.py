"""From drafts to approved writes."""

import os
import re
import shutil

import pytest

from rowen.files.edits import load
from rowen.tasks.evolve.rules import parse_rules
from tests.support.evolving import distilling, draft, entry, rule
from tests.support.skills import SAVED_AS, append, asked_for, files_in, terminal, write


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


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_a_saved_file_keeps_its_bytes_and_line_ends(shop, run, saved):
    before = saved(shop.rules.read_text())
    shop.rules.write_bytes(before)
    assert outcomes(run([draft()], "y")) == [("Append", "approved")]
    after = shop.rules.read_bytes()
    kept = len(os.path.commonprefix([before, after]))  # noqa: RUF071
    assert after.endswith(before[kept:])
    assert (after.count(b"\r") == after.count(b"\n")) == (b"\r" in before)
    assert [one.number for one in parse_rules(load(shop.rules).text)] == [1, 2]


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


@pytest.mark.parametrize(
    ("changes", "kind", "reason"),
    [
        ({"what": "Call `Pool.drain`."}, "feedback", "not in the code: Pool.drain"),
        ({"how": ["Edit db/gone.py", "Pass --force-close"]}, "feedback", "db/gone.py, --force"),
        ({"evidence": ["e9"]}, "feedback", "cites no entry"),
        ({}, "project", "only context"),
    ],
)
def test_an_unsupported_draft_is_not_offered(shop, run, changes, kind, reason):
    shop.traced(entry("close-pool", kind))
    [proposal] = run([draft(**changes)]).proposals
    assert (proposal.outcome, reason in proposal.reason) == ("withheld", True), proposal.reason


def test_an_earlier_rejection_is_shown_to_the_model_and_honoured(shop, run, model):
    run([draft()], "n", "Too wide", "")
    append(shop.trace, entry("close-pool-again"))
    assert outcomes(run([draft()])) == [("Append", "withheld")]
    assert "reason: Too wide" in asked_for(model, "Distilled")[-1].text


@pytest.mark.parametrize(
    ("changes", "kind", "file"),
    [
        ({"skill": "GLOBAL"}, "feedback", "GLOBAL_SKILL_MEMORY.md"),
        ({"kind": "reference"}, "reference", "storage/EXAMPLES.md"),
    ],
)
def test_other_targets(shop, run, changes, kind, file):
    shop.traced(entry("close-pool", kind))
    run([draft(**changes)], "y")
    assert draft()["title"] in (shop.skills / file).read_text()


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


def test_a_link_does_not_lead_a_write_into_the_mirror(shop, run):
    mirror = write(shop.root / ".claude/skills/storage/SKILL_MEMORY.md", "# Memory\n")
    shop.rules.unlink()
    shop.rules.symlink_to(mirror)
    assert outcomes(run([draft()])) == [("Append", "blocked")]
    assert mirror.read_text() == "# Memory\n"


def test_a_dry_run_shows_proposals_and_changes_nothing(shop, run):
    before = files_in(shop.root)
    assert outcomes(run([draft()], dry_run=True)) == [("Append", "proposed")]
    assert files_in(shop.root) == before


def test_a_chinese_file_gets_a_chinese_rule(shop, run):
    write(shop.rules, "# 记忆\n\n### 规则 1：缓存\n\nAnchors: [Cache]\n\n定义\n先预热。\n")
    run([draft(title="关闭连接池", related=["Rule 1"])], "y")
    added = parse_rules(shop.rules.read_text(encoding="utf-8"))[1]
    assert added.text.startswith("### 规则 2：关闭连接池")
    assert (added.related, "检查清单" in added.text) == (["规则 1"], True)


def test_real_rule_files_gain_one_rule_and_lose_no_line(shop, run, shared):
    files = sorted((shared / "corpus/knowledge").rglob("*SKILL_MEMORY*.md"))
    write(shop.trace.with_name("governance.json"), '{"file_capacity_words": 9000}')
    assert len(files) > 5
    for file in files:
        shutil.copyfile(file, shop.rules)
        shop.traced(entry(file.parent.name))
        before = load(shop.rules).text
        assert outcomes(run([draft()], "y")) == [("Append", "approved")], file
        after = load(shop.rules).text
        remaining = iter(after.splitlines())
        assert all(line in remaining for line in before.splitlines())
        assert len(parse_rules(after)) == len(parse_rules(before)) + 1
