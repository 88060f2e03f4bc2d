"""From a draft to a write, where no merge calls for a model."""

import os
import shutil

import pytest

from rowen.files import edits
from rowen.schemas.evolve_replies import Draft
from rowen.tasks.evolve.context import Progress
from rowen.tasks.evolve.distil import CitedDraft, Evidence
from rowen.tasks.evolve.plan import plan_draft, splices_for
from rowen.tasks.evolve.project import Project, RuleFiles
from rowen.tasks.evolve.review import apply_answer
from rowen.tasks.evolve.rules import parse_rules
from rowen.tasks.evolve.trace import parse_trace
from tests.support.evolving import draft, entry
from tests.support.skills import SAVED_AS, write


def plan(context, cites="feedback", progress=None, **changes):
    """`cites` is the type of the draft's one snapshot, or None for no evidence."""
    entries = parse_trace(entry("close-pool", cites)) if cites else []
    evidence = [Evidence(each, each.snapshots[0]) for each in entries]
    cited = CitedDraft(Draft(**draft(**changes)), evidence)
    progress = progress or Progress(RuleFiles(Project(context.project.root)))
    return plan_draft.fn(progress, cited, asker=None)


def append_draft(context, **changes):
    proposal = plan(context, **changes).proposal
    [change] = proposal.writes
    assert (change.operation, proposal.outcome) == ("Append", "proposed"), proposal.reason
    edits.edit(context.project.root / change.target, lambda text: splices_for(change, text))


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_a_saved_file_keeps_its_bytes_and_line_ends(shop, context, saved):
    before = saved(shop.rules.read_text())
    shop.rules.write_bytes(before)
    append_draft(context)
    after = shop.rules.read_bytes()
    kept = len(os.path.commonprefix([before, after]))  # noqa: RUF071
    assert after.endswith(before[kept:])
    assert (after.count(b"\r") == after.count(b"\n")) == (b"\r" in before)
    assert [one.number for one in parse_rules(edits.load(shop.rules).text)] == [1, 2]


@pytest.mark.parametrize(
    ("changes", "cites", "reason"),
    [
        ({"what": "Call `Pool.drain`."}, "feedback", "not in the code: Pool.drain"),
        ({"how": ["Edit db/gone.py", "Pass --force-close"]}, "feedback", "db/gone.py, --force"),
        ({}, None, "cites no evidence"),
        ({}, "project", "only context"),
    ],
)
def test_an_unsupported_draft_is_not_offered(context, changes, cites, reason):
    proposal = plan(context, cites, **changes).proposal
    assert proposal.outcome == "withheld"
    assert reason in proposal.reason


@pytest.mark.parametrize(
    ("changes", "file"),
    [
        ({"skill": "GLOBAL"}, "GLOBAL_SKILL_MEMORY.md"),
        ({"kind": "reference", "cites": "reference"}, "storage/EXAMPLES.md"),
    ],
)
def test_other_targets(shop, context, changes, file):
    append_draft(context, **changes)
    assert draft()["title"] in (shop.skills / file).read_text()


def test_a_link_does_not_lead_a_write_into_the_mirror(shop, context):
    mirror = write(shop.root / ".claude/skills/storage/SKILL_MEMORY.md", "# Memory\n")
    shop.rules.unlink()
    shop.rules.symlink_to(mirror)
    proposal = plan(context).proposal
    assert [(one.operation, one.target) for one in proposal.writes] == [("Promote", "the register")]


def test_a_dry_run_plans_against_its_earlier_proposals(context):
    start, first = Progress(RuleFiles(context.project)), plan(context)
    progress = apply_answer.fn(context, start, first, first.proposal)
    second = plan(context, progress=progress, title="Other", anchors=[])
    assert second.proposal.writes[0].text.startswith("### Rule 3: Other")
    assert start == Progress(RuleFiles(context.project))


def test_a_chinese_file_gets_a_chinese_rule(shop, context):
    write(shop.rules, "# 记忆\n\n### 规则 1：缓存\n\nAnchors: [Cache]\n\n定义\n先预热。\n")
    append_draft(context, title="关闭连接池", related=["Rule 1"])
    added = parse_rules(shop.rules.read_text(encoding="utf-8"))[1]
    assert added.text.startswith("### 规则 2：关闭连接池")
    assert added.related == ["规则 1"]
    assert "检查清单" in added.text


def test_real_rule_files_gain_one_rule_and_lose_no_line(shop, context, shared):
    files = sorted((shared / "corpus/knowledge").rglob("*SKILL_MEMORY*.md"))
    write(shop.trace.with_name("governance.json"), '{"file_capacity_words": 9000}')
    assert len(files) > 5
    for file in files:
        shutil.copyfile(file, shop.rules)
        before = edits.load(shop.rules).text
        append_draft(context)
        after = edits.load(shop.rules).text
        remaining = iter(after.splitlines())
        assert all(line in remaining for line in before.splitlines())
        assert len(parse_rules(after)) == len(parse_rules(before)) + 1


def test_entries_that_are_only_numbered_are_read_and_continued(shop, context):
    write(
        shop.rules, "## Rules\n\n### 1. Warm it\n\n#### 1. A step\n\n## Pitfalls\n\n### 1) Cold\n"
    )
    append_draft(context, related=["Rule 1"])
    text = shop.rules.read_text()
    assert [one.label for one in parse_rules(text)] == ["Rule 1", "Rule 2", "Pitfall 1"]
    assert "### 2. Close the pool" in text


def test_a_rule_is_also_told_until_an_agent_would_read_its_file(shop, context):
    write(shop.skills / "storage/SKILL.md", "Read SKILL_MEMORY.md.")
    assert plan(context).proposal.writes[0].told.startswith("When using the storage skill: Call")
    write(shop.root / ".claude/skills/storage/SKILL.md", "Read SKILL_MEMORY.md.")
    assert plan(context).proposal.writes[0].told == ""
