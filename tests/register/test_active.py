"""Recording is not injecting: which open findings are active."""

import json
from datetime import datetime

import pytest

from rowen.errors import RowenError
from rowen.findings.publishing import export_active, is_export_stale, refresh_active
from rowen.findings.selection import choose, select
from rowen.findings.written_rules import WrittenRules
from rowen.schemas.contracts import BrokenContract, check_active
from rowen.schemas.views import ActiveIssue, OpenFinding, Verdict
from tests.support.feeding import add_finding, add_sessions
from tests.support.publishing import publishing

RULE = "Run the linter before you say that the work is done."


@pytest.fixture
def db(register):
    with register.read() as empty:
        yield empty


def finding(id, sessions=2, day=1, **fields):
    usual = {"project": "shop", "class_": "correction", "tier": "automatic", "scope": "project"}
    usual |= {"title": "", "how_to_apply": f"Mind {id}x.", "instructive": True, "quiet_sessions": 0}
    return OpenFinding(id, sessions=sessions, last_seen=datetime(2026, 3, day), **usual | fields)


def chosen(*findings, tokens=800, rules=None, verdicts=()):
    return choose(findings, rules or {}, tokens, verdicts)


def ranked(selection):
    told = [choice for choice in selection.choices if choice.rank]
    return [choice.finding_id for choice in sorted(told, key=lambda choice: choice.rank)]


def active(db):
    return ranked(select(db, 800))


def by_id(selection):
    return {choice.finding_id: choice for choice in selection.choices}


def rules_in(folder, text):
    (folder / "CLAUDE.md").write_text(text)
    return {"shop": WrittenRules([str(folder)])}


def test_promoted_come_first_then_lessons_by_how_often_and_how_firmly_then_friction():
    selection = chosen(
        finding("friction", 40, class_="friction"),
        finding("recent", 2, day=9),
        finding("stated", 1, is_stated=True),
        finding("often", 4),
        finding("promoted", 1, class_="friction", tier="human-reviewed"),
    )
    assert ranked(selection) == ["promoted", "often", "stated", "recent", "friction"]


def test_equals_are_ranked_by_id():
    assert ranked(chosen(*map(finding, "bca"))) == ["a", "b", "c"]


@pytest.mark.parametrize(("tokens", "told"), [(800, 30), (50, 11)])
def test_advice_is_limited_by_tokens_and_not_by_count(tokens, told):
    findings = [finding(f"{number:02}") for number in range(30)]
    assert len(chosen(*findings, tokens=tokens).advice) == told


def test_a_lesson_that_overrules_a_rule_for_everywhere_is_a_conflict():
    selection = chosen(
        finding("shared", project="*", tier="human-reviewed", how_to_apply="Use tabs."),
        finding("own", day=3, how_to_apply="Never use tabs."),
    )
    assert by_id(selection)["own"].conflict == "shared says the opposite: “Use tabs.”"


def test_one_thing_is_told_once():
    twins = [finding(name, how_to_apply=RULE) for name in "ab"]
    assert ranked(chosen(*twins)) == ["a"]


def test_a_written_rule_is_not_told_even_if_promoted(tmp_path):
    promoted = finding("it", tier="human-reviewed", how_to_apply=RULE)
    [choice] = chosen(promoted, rules=rules_in(tmp_path, RULE)).choices
    assert (choice.rank, choice.reason) == (None, "CLAUDE.md already says it")


def test_a_rules_file_that_says_the_opposite_is_a_conflict(tmp_path):
    rules = rules_in(tmp_path, "# Tools\n\n- Always use pnpm.\n")
    [choice] = chosen(finding("it", how_to_apply="Use npm, not pnpm."), rules=rules).choices
    assert (choice.rank, choice.conflict) == (1, "CLAUDE.md says the opposite: “Always use pnpm.”")


@pytest.mark.parametrize(
    ("old", "new", "is_reversed"),
    [
        ("Always use semicolons.", "Never use semicolons.", True),
        ("Use pnpm to install packages.", "Use npm instead of pnpm.", True),
        ("Squash commits.", "Don't squash commits anymore.", True),
        ("Always commit your work.", "Never commit secrets.", False),
        ("Ask before you commit.", "Never commit without asking.", False),
        ("Use pnpm, not npm.", "Never use npm.", False),
    ],
)
def test_the_latest_word_wins(old, new, is_reversed):
    selection = chosen(finding("old", 9, how_to_apply=old), finding("new", day=2, how_to_apply=new))
    assert ranked(selection) == ["old", "new"][is_reversed:]


@pytest.mark.parametrize(
    ("decided_day", "told", "is_conflict"), [(2, "new", True), (4, "old", False)]
)
def test_a_reversed_promotion_is_a_conflict_until_a_person_decides_again(
    decided_day, told, is_conflict
):
    decision = {"tier": "human-reviewed", "decided_at": datetime(2026, 3, decided_day)}
    selection = chosen(
        finding("old", how_to_apply="Use tabs.", **decision),
        finding("new", day=3, how_to_apply="Never use tabs."),
    )
    assert (ranked(selection), bool(by_id(selection)["old"].conflict)) == ([told], is_conflict)


def test_a_reversal_is_in_the_history_once(register, query):
    with publishing(register) as db:
        add_finding(db, "old", how_to_apply="Use tabs.")
        add_finding(db, "new", day=1, how_to_apply="Never use tabs.")
    with publishing(register):
        pass
    assert query("SELECT finding_id, change FROM history") == [("old", "reversed")]


def test_a_rule_for_everywhere_reaches_each_project_that_has_not_reversed_it():
    selection = chosen(
        finding("all", project="*", tier="human-reviewed", how_to_apply="Use tabs."),
        finding("own", day=2, how_to_apply="Never use tabs."),
        rules={"blog": WrittenRules([])},
    )
    told = [(one.project, one.finding_id) for one in selection.advice]
    assert told == [("*", "all"), ("blog", "all"), ("shop", "own")]


def test_a_lesson_of_two_projects_is_suggested_for_everywhere():
    lessons = [finding(name, project=name, how_to_apply=RULE) for name in "ab"]
    assert [one.everywhere_rank for one in chosen(*lessons, finding("c")).choices] == [
        1,
        None,
        None,
    ]


@pytest.mark.parametrize(("is_accepted", "rank"), [(True, 1), (False, 3)])
def test_accepting_and_dismissing_move_like_suggestions(is_accepted, rank):
    guesses = [
        finding(name, instructive=False, confidence=confidence, how_to_apply=text)
        for name, confidence, text in (
            ("a", 0.6, "Be brief."),
            ("b", 0.5, RULE),
            ("c", 0.4, "Ask."),
        )
    ]
    selection = chosen(*guesses, verdicts=[Verdict("Run the linter when done.", is_accepted)])
    assert by_id(selection)["b"].suggestion_rank == rank


@pytest.mark.parametrize(
    ("fields", "is_active"),
    [
        ({"sessions": 1}, False),
        ({"sessions": 1, "is_stated": True}, True),
        ({"sessions": 1, "tier": "agent-reviewed", "class_": "compact-delta"}, False),
        ({"quiet_sessions": 500}, True),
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
    assert ranked(chosen(finding("it", **fields))) == ["it"] * is_active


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


def test_advice_on_an_error_leaves_after_thirty_quiet_sessions_of_its_own_project(db):
    add_finding(db, "unreviewed", day=5, kind="friction")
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
        (".claude/rules/style/done.md", RULE.encode(), False),
        ("README.md", RULE.encode(), True),
    ],
)
def test_a_rule_is_found_where_it_is_written(tmp_path, name, content, is_new):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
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
        db.execute("UPDATE selection SET rank = 8")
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
