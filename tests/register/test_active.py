"""Recording is not injecting: which open findings are active."""

import json

import pytest

from rowen.findings.publishing import is_export_stale, publishing, refresh_active
from rowen.findings.selection import choose_active
from tests.support.feeding import add_finding, add_sessions

RULE = "Run the linter before you say that the work is done."


@pytest.fixture
def db(register):
    with register.read() as empty:
        yield empty


def active(db):
    chosen = [row for row in choose_active(db) if row["rank"]]
    return [row["finding_id"] for row in sorted(chosen, key=lambda row: row["rank"])]


def test_promoted_come_first_then_corrections_then_friction_each_by_sessions_and_recency(db):
    add_finding(db, "friction", 40, kind="friction")
    add_finding(db, "older", 2, day=1)
    add_finding(db, "newer", 2, day=2)
    add_finding(db, "often", 3)
    add_finding(db, "promoted", 1, kind="friction", tier="human-reviewed")
    assert active(db) == ["promoted", "often", "newer", "older", "friction"]


def test_each_project_has_at_most_eight_and_is_never_padded(db):
    for number in range(10):
        add_finding(db, f"shop-{number}", 20 - number)
    add_finding(db, "blog", project="/srv/blog")
    add_finding(db, "blog-slip", 50, project="/srv/blog", instructive=False)
    assert sorted(active(db)) == ["blog", *(f"shop-{number}" for number in range(8))]


@pytest.mark.parametrize(
    ("finding", "is_active"),
    [
        ({"sessions": 1}, False),
        ({"sessions": 2}, True),
        ({"sessions": 1, "tier": "agent-reviewed"}, True),
        ({"sessions": 1, "tier": "human-reviewed"}, True),
        ({"instructive": False, "tier": "agent-reviewed"}, False),
        ({"scope": "task", "tier": "agent-reviewed"}, False),
        ({"scope": "machine"}, True),
        ({"kind": "injection-attempt"}, False),
        ({"kind": "injection-attempt", "tier": "human-reviewed"}, False),
        ({"status": "win", "tier": "human-reviewed"}, False),
        ({"status": "closed", "tier": "human-reviewed"}, False),
        ({"status": "misfiled"}, False),
        ({"merged_into": "another"}, False),
    ],
    ids=str,
)
def test_only_what_tells_an_agent_something_is_active(db, finding, is_active):
    add_finding(db, "it", **finding)
    assert active(db) == ["it"] * is_active


def test_an_unreviewed_finding_leaves_after_thirty_quiet_sessions_of_its_own_project(db):
    add_finding(db, "unreviewed", day=5)
    add_finding(db, "promoted", day=5, tier="human-reviewed")
    add_sessions(db, 40, day=1)
    add_sessions(db, 40, day=6, project="/srv/blog")
    add_sessions(db, 28, day=6)
    add_sessions(db, 5, day=7, lineage="one conversation")
    assert active(db) == ["promoted", "unreviewed"]
    add_sessions(db, 1, day=8)
    assert active(db) == ["promoted"]


@pytest.mark.parametrize(
    ("name", "content", "is_active"),
    [
        ("CLAUDE.md", f"# Rules\n\n- Use tabs.\n- {RULE}\n".encode(), False),
        ("AGENTS.md", b"- Always run the linter before saying the work is done\r\n", False),
        ("AGENTS.md", f"\n\n* {RULE.upper()}\r\n".encode("utf-16"), False),
        ("CLAUDE.md", b"- Never run the linter before you say that the work is done.\n", True),
        ("CLAUDE.md", b"# Linter\n\nThe work is in src/.\n", True),
        ("README.md", RULE.encode(), True),
    ],
)
def test_a_rule_that_is_already_written_is_not_active(db, tmp_path, name, content, is_active):
    (tmp_path / name).write_bytes(content)
    add_finding(db, "it", project=str(tmp_path), how_to_apply=RULE, tier="human-reviewed")
    assert active(db) == ["it"] * is_active


def test_the_export_follows_the_rule_file_and_list_says_that_it_is_ignored(
    register, rowen, tmp_path
):
    def exported():
        with register.read() as db:
            assert is_export_stale(db, register)
        refresh_active(register)
        return [one["id"] for one in json.loads(register.home.active_issues.read_text())["issues"]]

    with publishing(register) as db:
        add_finding(db, "it", project=str(tmp_path), how_to_apply=RULE)
        add_sessions(db, 1, day=0, project=str(tmp_path))
    (tmp_path / "CLAUDE.md").write_text(RULE)
    assert exported() == []
    assert "written but ignored" in rowen("list").out
    assert "needs a check" in rowen("show", "it").out
    (tmp_path / "CLAUDE.md").unlink()
    assert exported() == ["it"]
