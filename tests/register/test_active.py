"""Recording is not injecting: which open findings are active."""

import json
from datetime import datetime
from pathlib import Path

import pytest

from rowen.errors import RowenError
from rowen.findings.publishing import export_active, is_export_stale, refresh_active
from rowen.findings.selection import choose, choose_active
from rowen.findings.written_rules import WrittenRules
from rowen.schemas.contracts import BrokenContract, check_active
from rowen.schemas.views import ActiveIssue, Choice, OpenFinding
from tests.support.feeding import add_finding, add_sessions
from tests.support.publishing import publishing

RULE = "Run the linter before you say that the work is done."


@pytest.fixture
def db(register):
    with register.read() as empty:
        yield empty


def finding(id, sessions=2, day=1, **fields):
    usual = {"project": "shop", "class_": "correction", "tier": "automatic", "scope": "project"}
    usual |= {"title": "", "how_to_apply": "", "instructive": True, "quiet_sessions": 0}
    return OpenFinding(id, sessions=sessions, last_seen=datetime(2026, 3, day), **usual | fields)


def ranked(choices):
    told = [choice for choice in choices if choice.rank]
    return [choice.finding_id for choice in sorted(told, key=lambda choice: choice.rank)]


def active(db):
    return ranked(choose_active(db))


def test_promoted_come_first_then_corrections_then_friction_each_by_sessions_and_recency():
    findings = [
        finding("friction", 40, class_="friction"),
        finding("older", 2, day=1),
        finding("newer", 2, day=2),
        finding("often", 3),
        finding("promoted", 1, class_="friction", tier="human-reviewed"),
    ]
    assert ranked(choose(findings, {})) == ["promoted", "often", "newer", "older", "friction"]


def test_equals_are_ranked_by_id():
    assert ranked(choose(map(finding, "bca"), {})) == ["a", "b", "c"]


def test_each_project_has_at_most_eight_and_is_never_padded():
    shop = [finding(f"shop-{number}", 20 - number) for number in range(10)]
    blog = [finding("blog", project="blog"), finding("slip", 50, project="blog", instructive=False)]
    assert sorted(ranked(choose(shop + blog, {}))) == ["blog", *(f"shop-{n}" for n in range(8))]


def test_a_written_rule_is_not_told_even_if_promoted():
    choices = choose([finding("it", tier="human-reviewed")], {"it": Path("CLAUDE.md")})
    assert choices == [Choice("it", None, "CLAUDE.md already says it", "CLAUDE.md")]


@pytest.mark.parametrize(
    ("fields", "is_active"),
    [
        ({"sessions": 1}, False),
        ({"sessions": 2}, True),
        ({"sessions": 1, "tier": "agent-reviewed"}, True),
        ({"sessions": 1, "tier": "human-reviewed"}, True),
        ({"instructive": False, "tier": "agent-reviewed"}, False),
        ({"scope": "task", "tier": "agent-reviewed"}, False),
        ({"scope": "machine"}, True),
        ({"class_": "injection-attempt"}, False),
        ({"class_": "injection-attempt", "tier": "human-reviewed"}, False),
    ],
    ids=str,
)
def test_only_what_tells_an_agent_something_is_active(fields, is_active):
    assert ranked(choose([finding("it", **fields)], {})) == ["it"] * is_active


@pytest.mark.parametrize(
    "columns",
    [
        {"status": "win", "tier": "human-reviewed"},
        {"status": "closed", "tier": "human-reviewed"},
        {"status": "misfiled"},
        {"merged_into": "another"},
        {"instructive": False},
        {"scope": "task"},
    ],
    ids=str,
)
def test_a_stored_finding_that_is_not_open_or_of_no_use_is_not_active(db, columns):
    add_finding(db, "it", **columns)
    assert active(db) == []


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
    ("name", "content", "is_new"),
    [
        ("CLAUDE.md", f"# Rules\n\n- Use tabs.\n- {RULE}\n".encode(), False),
        ("AGENTS.md", b"- Always run the linter before saying the work is done\r\n", False),
        ("AGENTS.md", f"\n\n* {RULE.upper()}\r\n".encode("utf-16"), False),
        ("CLAUDE.md", b"- Never run the linter before you say that the work is done.\n", True),
        ("CLAUDE.md", b"# Linter\n\nThe work is in src/.\n", True),
        ("README.md", RULE.encode(), True),
    ],
)
def test_a_rule_is_found_where_it_is_written(tmp_path, name, content, is_new):
    (tmp_path / name).write_bytes(content)
    assert WrittenRules([str(tmp_path)]).file_with(RULE) == (None if is_new else tmp_path / name)


def issue(id, tier="automatic", project="shop"):
    return ActiveIssue("A title", tier, 2, "issue", id, project, "Advice.")


def test_eight_issues_in_each_project_keep_the_contract():
    assert check_active([issue(f"{p}{n}", project=p) for p in "ab" for n in range(8)]) is None


@pytest.mark.parametrize(
    ("issues", "column"),
    [
        ([issue("private"), issue("private")], "id"),
        ([issue("a", tier="private")], "tier"),
        ([issue(str(number), project="private") for number in range(9)], "in_project"),
    ],
)
def test_a_broken_contract_names_the_column_and_no_value(issues, column):
    with pytest.raises(BrokenContract, match=f"[(]{column}: [^;]*$") as refusal:
        check_active(issues)
    assert "private" not in str(refusal.value)


def test_an_export_that_breaks_the_contract_does_not_replace_the_last(register):
    with publishing(register) as db:
        for number in range(9):
            add_finding(db, str(number))
    exported = register.home.active_issues.read_text()
    with register.commit() as db:
        db.execute("UPDATE selection SET rank = 9 WHERE rank IS NULL")
    with pytest.raises(RowenError, match=r"Invalid active issues .*in_project"):
        export_active(register)
    assert register.home.active_issues.read_text() == exported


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
