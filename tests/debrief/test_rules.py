"""Rules by hand, suggestions, conflicts, and undoing a decision later."""

import json

import pytest

from rowen.debrief.agenda import load_agenda
from rowen.debrief.walk import Debrief, review_suggestions
from rowen.feed.text import briefing
from rowen.findings import decisions
from rowen.findings.undoing import undo
from tests.support.feeding import add_finding, add_sessions
from tests.support.harvesting import dump
from tests.support.publishing import publishing
from tests.support.skills import Person

SHOP = "/srv/shop"
RULE = "Work on a feature branch."


@pytest.fixture
def answer(rowen):
    def run(*arguments):
        result = rowen(*arguments, "--json")
        assert result.code == 0, result.err
        return json.loads(result.out)

    return run


def agenda_of(register):
    with register.read() as db:
        return load_agenda(db)


def ids(topics):
    return [topic.finding.id for topic in topics]


def test_added_rules_are_told_once_each_and_active_prints_the_hooks_text(rowen, answer, home):
    own = answer("add", RULE, "--project", SHOP)["id"]
    assert answer("add", " work on a feature\r\nbranch", "--project", SHOP)["id"] == own
    shared = answer("add", "Answer in French.", "--everywhere")["id"]
    told = {one["id"]: one["text"] for one in answer("active", "--project", SHOP)}
    assert told == {own: RULE, shared: "Answer in French."}
    assert rowen("active", "--project", SHOP).out.startswith(briefing(home, SHOP, 800) + "\n\n")
    assert [one["id"] for one in answer("active", "--project", "/srv/blog")] == [shared]


def test_a_rule_for_everywhere_survives_export_and_import(rowen, answer, register, tmp_path):
    rule = decisions.add(register, SHOP, RULE)
    answer("edit", rule.id, "--everywhere", "--text", "Use a branch.")
    (tmp_path / "rules.md").write_text(rowen("export").out)
    other = ("--home", tmp_path / "other")
    answer("import", tmp_path / "rules.md", *other)
    [told] = answer("active", "--project", "/srv/blog", *other)
    assert (told["project"], told["title"], told["text"]) == ("*", *["Use a branch."] * 2)
    assert rowen("list", *other).out.startswith("everywhere\n")


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (("add", " "), 2, "needs a line of text"),
        (("add", "word " * 100), 2, "up to 400 characters"),
        (("edit", "a1"), 2, "Say what to change"),
        (("undo",), 1, "no decision to undo"),
    ],
)
def test_a_refusal_names_its_cause(rowen, home, arguments, code, cause):
    result = rowen(*arguments)
    assert (result.code, cause in result.err, home.register.exists()) == (code, True, False)


def test_merges_are_undone_later_in_any_order(register, home, rowen):
    with publishing(register) as db:
        for name in "abc":
            add_finding(db, name)
    before = dump(home.path)
    decisions.merge(register, ["a"], "b")
    decisions.merge(register, ["b"], "c")
    assert rowen("undo", "a").code == 0
    undo(register)
    assert dump(home.path) == before


def test_a_number_of_the_list_is_not_taken_for_the_start_of_an_id(register, home, rowen):
    with publishing(register) as db:
        for name in ("a", "1b"):
            add_finding(db, name)
    for name in ("a", "1b"):
        decisions.close(register, name, "Done.")
    before = dump(home.path)
    refused = rowen("undo", "1")
    assert refused.code == 2 and "rowen undo --number 1" in refused.err
    assert dump(home.path) == before
    assert rowen("undo", "1b").code == 0


def test_a_decision_that_another_builds_on_waits_for_that_one(register, rowen, query):
    rule = decisions.add(register, SHOP, RULE)
    decisions.close(register, rule.id, "Done.")
    assert "rowen undo --number 2" in rowen("undo", "--number", "1").err
    assert [undo(register).action for _ in range(2)] == ["closed", "added"]
    assert query("FROM findings") == []


def test_forgetting_removes_the_decisions_that_hold_its_words(register, rowen, query):
    with publishing(register) as db:
        add_sessions(db, 1, day=0)
        add_finding(db, "it", how_to_apply="Hide the zanzibar merger.")
        db.execute("UPDATE stored_occurrences SET session_id = '/srv/shop/0/0' WHERE key = 'it/0'")
    decisions.edit(register, "it", how_to_apply="Be discreet.")
    decisions.add(register, SHOP, RULE)
    assert rowen("forget", "--session", "/srv/shop/0/0").code == 0
    assert query("SELECT title FROM decisions") == [(RULE,)]


def test_the_best_suggestions_are_accepted_reworded_or_dismissed(register, query):
    with publishing(register) as db:
        for number in range(10):
            add_finding(db, f"s{number}", sessions=12 - number, instructive=False)
    agenda = agenda_of(register)
    assert (len(agenda.suggestions), agenda.more_suggestions, agenda.findings) == (8, 2, [])
    person = Person("a", "r", RULE, "d", "q")
    assert review_suggestions(register, person, most=3) == {"accepted": 2, "dismissed": 1}
    assert "> Raw quote." in person.saw
    assert query("SELECT text FROM advice") == [("Advice of s0.",), (RULE,)]
    assert query("SELECT id FROM misfiled") == [("s2",)]


def test_keeping_a_rule_settles_its_conflict_until_that_is_undone(register, rowen, query):
    rule = decisions.add(register, SHOP, "Use pnpm, not npm.")
    with publishing(register) as db:
        add_finding(db, "later", how_to_apply="Use npm, not pnpm.")
        db.execute(
            "UPDATE stored_occurrences SET occurred_at = ? + INTERVAL 1 MICROSECOND",
            [rule.created_at],
        )
    assert " reversed " in rowen("list").out
    Debrief(register, Person("p", "q"), agenda_of(register)).run()
    assert query("SELECT finding_id FROM advice") == [(rule.id,)]
    assert agenda_of(register).conflicts == []
    undo(register)
    assert ids(agenda_of(register).conflicts) == [rule.id]


def test_a_rule_kept_against_a_rules_file_is_a_conflict_only_with_a_new_passage(register, tmp_path):
    (tmp_path / "CLAUDE.md").write_text("Always use pnpm.")
    rule = decisions.add(register, str(tmp_path), "Use npm, not pnpm.")
    assert ids(agenda_of(register).conflicts) == [rule.id]
    Debrief(register, Person("p", "q"), agenda_of(register)).run()
    assert agenda_of(register).conflicts == []
    undo(register)
    assert ids(agenda_of(register).conflicts) == [rule.id]
    decisions.keep(register, rule.id, "kept in a review")
    assert agenda_of(register).conflicts == []
    (tmp_path / "CLAUDE.md").write_text("Use pnpm, never npm.")
    with publishing(register):
        pass
    assert ids(agenda_of(register).conflicts) == [rule.id]


def test_a_lesson_of_two_projects_is_declined_or_accepted_for_everywhere(register, query):
    with publishing(register) as db:
        add_finding(db, "a", how_to_apply=RULE)
        add_finding(db, "b", how_to_apply=RULE, project="/srv/blog")
    agenda = agenda_of(register)
    Debrief(register, Person("d", "q"), agenda).run()
    assert (ids(agenda.everywhere), agenda_of(register).everywhere) == (["a"], [])
    undo(register)
    Debrief(register, Person("a", "q"), agenda_of(register)).run()
    assert query("SELECT text FROM advice WHERE project = '*'") == [(RULE,)]
