"""Drafting guards from findings, and turning one on in a debrief."""

import json
import re
import shutil

import pytest

from rowen.cli.guard_draft import draft_for_debrief
from rowen.cli.main import main
from rowen.debrief.agenda import load_agenda
from rowen.debrief.walk import Debrief
from rowen.guards.acts import Call, Place, acts_of
from rowen.guards.check import State, at_call
from rowen.guards.language import BadGuard, compiled
from rowen.schemas.drafts import GuardFields
from rowen.schemas.views import Hint
from rowen.tasks.guards.fixes import guard_for_fix
from rowen.tasks.guards.trial import checked_guard
from tests.support.model import Refusal
from tests.support.skills import Person
from tests.support.transcripts import Transcript

RULES = {
    "ruff": "Always run ruff before you say it's done.",
    "changelog": "From now on, keep the changelog up to date.",
    "jargon": "Never use jargon in your summaries.",
    "screenshot": "Always attach a screenshot to pull requests.",
}
AFTER_EDITS = {"id": "lint", "after": ["edit src/**"], "say": "Run ruff."}


@pytest.fixture(scope="module")
def harvested_once(tmp_path_factory):
    folder, home = tmp_path_factory.mktemp("sessions"), tmp_path_factory.mktemp("home")
    for day, rule in enumerate([*RULES.values(), RULES["ruff"]], 1):
        session = Transcript(folder, f"day-{day}", start=f"2026-03-0{day}T10:00")
        for turn in range(3):
            session.prompt(f"Add step {turn} of form {day}.")
            session.call("Write", {"file_path": "/srv/shop/src/cart.py", "content": "x = 1"})
            if "ruff" not in rule or turn:
                session.shell("ruff check")
            session.reply("Done.")
        session.prompt(rule).missing_program("pnpm")
    assert main(["harvest", str(folder), "--home", str(home)]) == 0
    return home


@pytest.fixture
def harvested(harvested_once, home):
    shutil.copytree(harvested_once, home.path)


def answering(first, revised):
    """Each maps a word of a lesson's rule to its guard."""

    def script(asked):
        guards = revised if "What was wrong" in asked.text else first
        lessons = re.findall(r'name="lesson (\d+)">\nRule: (.*)', asked.text)
        return {
            "drafts": [
                {"lesson": int(number), "reason": "Why not.", "guard": guard}
                for number, rule in lessons
                for word, guard in guards.items()
                if word in rule
            ]
        }

    return script


def test_a_draft_is_kept_revised_once_or_dropped(harvested, rowen, model, query):
    silent = {"id": "shots", "call": ["run ^gh pr create"], "say": "Attach a screenshot."}
    model.script = lambda asked: Refusal()
    failed = rowen("guard", "draft", "--model", model.spec)
    assert failed.code == 1
    assert "Left for the next run: 4 lessons." in failed.out

    model.reset()
    model.script = answering(
        {
            "ruff": AFTER_EDITS | {"unless": ["run (ruff"]},
            "changelog": AFTER_EDITS,
            "jargon": None,
            "screenshot": silent,
        },
        {
            "ruff": AFTER_EDITS | {"unless": ["run ^ruff"]},
            "changelog": AFTER_EDITS,
            "screenshot": silent,
        },
    )
    drafts = json.loads(rowen("guard", "draft", "--model", model.spec, "--json").out)["drafts"]
    by_word = {word: one for one in drafts for word in RULES if word in one["title"]}
    assert {word: one["outcome"] for word, one in by_word.items()} == {
        "ruff": "drafted",
        "changelog": "dropped",
        "jargon": "no guard",
        "screenshot": "dropped",
    }
    result = by_word["ruff"]["backtest"]
    assert (result["id"], result["sessions_fired"], result["repeats_caught"]) == ("lint", 2, 1)
    first, second = (asked.text for asked in model.requests)
    assert f"PERSON: {RULES['ruff']}" in first
    assert "edit src/cart.py" in first
    assert "ruff check (5)" in first
    for objection in ("not a valid regular expression", "would nag", "would not have fired"):
        assert objection in second
    assert query("SELECT id, enabled FROM guards ORDER BY id") == [
        ("lint", False),
        ("no-pnpm", False),
    ]

    assert "Nothing to draft" in rowen("guard", "draft", "--model", model.spec).out
    again = rowen("guard", "draft", by_word["ruff"]["finding_id"], "--model", model.spec)
    assert "`lint` checks the same" in again.out
    assert "needs a model" in rowen("guard", "draft", by_word["jargon"]["finding_id"]).err


def test_a_debrief_offers_a_guard_and_one_key_turns_it_on(harvested, register, rowen, query):
    with register.read() as db:
        agenda = load_agenda(db, only="findings")
    agenda.findings = [one for one in agenda.findings if "pnpm" in one.finding.title]
    agenda.findings[0].finding.told_hits = 1
    draft_for_debrief(register, agenda)

    person = Person("o", "u", "q")
    Debrief(register, person, agenda).run()
    assert "Would have fired in 5 of 5 sessions" in "".join(person.saw)
    assert query("SELECT id, enabled FROM guards") == [("no-pnpm", False)]
    topics = json.loads(rowen("debrief", "--json").out)["findings"]
    assert [one["offer"]["guard"]["id"] for one in topics if one["offer"]] == ["no-pnpm"]

    assert Debrief(register, Person("o", "q"), agenda).run() == {"guarded": 1}
    for command, verdict in (("cd web && pnpm i", "would be"), ("npx pnpm i", "would not be")):
        assert (
            f"It {verdict} stopped"
            in rowen("guard", "explain", command, "--project", "/srv/shop").out
        )


def test_a_command_that_has_also_worked_gets_no_guard(harvested, rowen, tmp_path, query):
    Transcript(tmp_path, "later", start="2026-03-09T10:00").prompt("Go.").shell("pnpm i").reply(
        "Ok"
    )
    rowen("harvest", tmp_path)
    result = rowen("guard", "draft")
    assert "has also run without an error" in result.out
    assert "Drafting for 4 lessons needs a model" in result.out
    assert query("FROM guards") == []


def test_a_draft_blocks_only_on_the_call_alone():
    block = {"id": "a", "call": ["run ^git commit"], "then": "block", "say": "No."}
    assert checked_guard(GuardFields(**block)).then == "block"
    assert checked_guard(GuardFields(**block, branch="^main$")).then == "remind"
    with pytest.raises(BadGuard, match="every session"):
        checked_guard(GuardFields(id="a", say="Think."))


def test_a_fix_is_a_guard_only_if_the_command_shows_the_fault():
    def guard(words, unless=""):
        return guard_for_fix([Hint("f", "p", "Do otherwise.", "gh", words, unless, "error")])

    pattern = guard(["pr", "--web"]).call[0].removeprefix("run ")
    assert re.search(pattern, "gh pr list --web=1")
    assert not any(
        re.search(pattern, one) for one in ("gh pr list", "gh pr --webs", "ghc pr --web")
    )
    assert guard(["pr"], unless="GH_HOST") is None
    assert guard(["api", "?"]) is None


def test_a_block_does_not_deny_its_own_fix():
    hint = Hint("f", "p", "Run `/opt/env/bin/python` instead.", "python", [], "", "not found")
    checks = [compiled(guard_for_fix([hint]))]
    for line, is_denied in (("cd a && python b.py", True), ("/opt/env/bin/python b.py", False)):
        acts = acts_of(Call("shell", line), Place("/p"))
        assert bool(at_call(checks, acts, State())) == is_denied
