"""A person's decisions: in a debrief, and by the single commands."""

import json
import shutil
from datetime import datetime

import pytest

from rowen import clock
from rowen.cli.main import main
from rowen.debrief.agenda import load_agenda
from rowen.debrief.walk import Debrief
from rowen.home.locks import hold
from tests.support.feeding import add_finding
from tests.support.harvesting import dump
from tests.support.publishing import publishing
from tests.support.skills import Person, terminal
from tests.support.transcripts import Transcript

FEEDBACK = "No, put the fixtures next to the \x1b[2Jloader."


def write_session(folder, day, *programs):
    """A session of that day in March, in which these programs are missing."""
    session = Transcript(folder, f"day-{day}", start=f"2026-03-{day:02}T10:00").prompt("Go.")
    for program in programs:
        session.missing_program(program)


@pytest.fixture
def missing(rowen, tmp_path):
    def harvest(day, *programs):
        write_session(tmp_path, day, *programs)
        assert rowen("harvest", tmp_path).code == 0

    return harvest


@pytest.fixture(scope="module")
def harvested_once(tmp_path_factory):
    folder, home = tmp_path_factory.mktemp("sessions"), tmp_path_factory.mktemp("home")
    Transcript(folder, "once").prompt("Add fixtures.").rejection("mkdir fixtures", FEEDBACK)
    write_session(folder, 3, "pnpm")
    write_session(folder, 4, "pnpm", "bun")
    write_session(folder, 5, "pnpm", "bun")
    assert main(["harvest", str(folder), "--home", str(home)]) == 0
    return home


@pytest.fixture
def harvested(harvested_once, home, query):
    """Two findings, `pnpm` before `bun`, and one waiting correction. Returns their ids."""
    shutil.copytree(harvested_once, home.path)
    return [id_ for (id_,) in query("SELECT id FROM findings ORDER BY sessions DESC")]


@pytest.fixture
def debrief(register):
    def run(*answers, **options):
        with register.read() as db:
            agenda = load_agenda(db, **options)
        person = Person(*answers)
        Debrief(register, person, agenda).run()
        assert person.answers == []
        return person.saw

    return run


def test_through_a_real_terminal_while_a_harvest_runs(harvested, query, home):
    with hold(home, "harvest", 0), terminal("debrief") as session:
        session.press("Decide:", "p")
        assert "pnpm: command not found" in session.child.before
        session.press("Decide:", "m")
        assert query("SELECT tier FROM findings WHERE id = ?", harvested[0]) == [
            ("human-reviewed",)
        ]
        session.type("Reason", "Nobody uses bun.")
        session.press("Decide:", "r")
        assert "mkdir fixtures" in session.child.before
        assert "\x1b[2J" not in session.child.before
        session.type("The rule", "Keep fixtures next to their loader.")
        session.press("That was the last.", "q")
        code, rest = session.finish()
    assert (code, "1 promoted, 1 misfiled, 1 made a rule" in rest) == (0, True)
    assert query("SELECT reason FROM misfiled") == [("Nobody uses bun.",)]
    assert "Keep fixtures next to their loader." in home.active_issues.read_text()


@pytest.mark.parametrize(
    "decision",
    [
        ("p",),
        ("c", "Fixed."),
        ("m", "Noise."),
        ("e", "A title", "", "Use npm."),
        ("g", "OTHER"),
        ("n", "r", "A rule."),
        ("n", "d"),
    ],
    ids=" ".join,
)
def test_undo_puts_everything_back(harvested, debrief, home, decision):
    before, seen = dump(home.path), []

    def undo():
        seen.append(dump(home.path))
        return "u"

    debrief(*(harvested[1][:5] if key == "OTHER" else key for key in decision), undo, "q")
    assert seen[0] != before
    assert dump(home.path) == before


def test_what_was_decided_is_not_asked_again_until_it_recurs(harvested, debrief, missing):
    debrief("p", "s", "d", "q")
    again = debrief("s")
    assert ("pnpm" in again.split("Why:")[0], "loader" in again) == (False, False)
    with clock.stopped_at(datetime(2026, 3, 6)):
        debrief("p", "q")
    missing(7, "bun")
    assert "`bun`" in debrief("q")


def test_wins_are_promoted_and_closed_and_never_active(register, debrief, query, rowen):
    with publishing(register) as db:
        for name in ("first", "second"):
            add_finding(db, name, status="win", kind="process-win")
    debrief("p", "c", "Now a script.", "q")
    assert query("SELECT id, status, tier FROM findings ORDER BY id") == [
        ("first", "win", "human-reviewed"),
        ("second", "closed", "automatic"),
    ]
    rowen("reopen", "sec")
    assert (len(query("FROM wins")), query("FROM active_issues")) == (2, [])


def test_three_compactions_give_a_draft_that_is_only_shown(rowen, debrief, tmp_path, user_home):
    session = Transcript(tmp_path, cwd=str(user_home)).prompt("Never edit the vendored parser.")
    for count in (1, 2, 3):
        session.compaction(f"Work, part {count}.").prompt("Go on.")
        rowen("harvest", tmp_path)
        assert ("draft prevention" in debrief("q")) == (count == 3)
    assert [path.name for path in user_home.iterdir()] == ["rowen-home"]


def test_only_newer_evidence_reopens_and_misfiled_stays(harvested, missing, rowen, query):
    def states():
        return query("SELECT status, tally FROM findings ORDER BY sessions DESC")

    with clock.stopped_at(datetime(2026, 3, 10)):
        assert rowen("close", harvested[0][:4], "--reason", "Installed.").code == 0
        assert rowen("misfile", harvested[1], "--reason", "Noise.").code == 0
    missing(1, "pnpm")
    assert states() == [("closed", 4), ("misfiled", 2)]
    missing(11, "pnpm", "bun")
    assert states() == [("open", 5), ("misfiled", 3)]
    assert query("SELECT actor, reason FROM history WHERE change = 'closed'") == [
        ("person", "Installed.")
    ]


def test_a_merged_cause_stacks_on_its_heir(harvested, missing, rowen, query):
    heir, absorbed = harvested
    assert rowen("merge", absorbed, "--into", heir).code == 0
    missing(6, "bun")
    assert query("SELECT id, tally FROM findings") == [(heir, 6)]
    assert json.loads(rowen("show", absorbed, "--json").out)["id"] == heir


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (("promote", "zzz"), 1, "No finding's id starts with"),
        (("promote", "a"), 1, "could be any of a1, a2"),
        (("close", "a1"), 2, "--reason"),
        (("close", "a1", "--reason", " "), 2, "Give a reason"),
        (("merge", "a1", "--into", "a1"), 1, "Nothing to merge"),
        (("merge", "a1", "b1", "--into", "a2"), 1, "two projects never merge"),
        (("debrief",), 1, "needs a person at a terminal"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(rowen, register, arguments, code, cause):
    with publishing(register) as db:
        for name, project in (("a1", "/srv/shop"), ("a2", "/srv/shop"), ("b1", "/srv/blog")):
            add_finding(db, name, project=project)
    before = register.path.read_bytes()
    result = rowen(*arguments)
    assert (result.code, cause in result.err) == (code, True), result.err
    assert register.path.read_bytes() == before
