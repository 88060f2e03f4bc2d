"""Guards in the register: adding, switching, backtesting and forgetting them."""

import json
import time
from pathlib import Path

import pytest

from rowen.findings import decisions
from rowen.findings.backtest import backtest
from rowen.findings.guards import add_guards, turn_on
from rowen.guards.language import Guard, as_toml
from tests.support.transcripts import Transcript

SHOP = "/srv/shop"
DOCS = Guard("docs", "Update the docs.", after=("edit src/**",), unless=("edit docs/**",))
NO_ANY = Guard("no-any", "Give it a type.", ("edit **/*.ts",), r"\bas any\b", then="block")
PUSH = Guard("push", "Do not push.", ("run ^git push",), then="block")
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def saved(*guards):
    Path("guards.toml").write_text(as_toml(guards))
    return "guards.toml"


def exported(home):
    by_project = json.loads(home.guards.read_text())
    return {project: [one["id"] for one in guards] for project, guards in by_project.items()}


def log_firing(home, name, **more):
    home.firings.mkdir(parents=True, exist_ok=True)
    firing = {"session_id": name, "at": time.time(), "agent": "claude", "project": SHOP}
    firing |= {"guard_id": "push", "finding_id": None, "action": "block", "moment": "call"}
    (home.firings / f"{name}.json").write_text(json.dumps(firing | more))


def test_only_a_person_turns_a_guard_on_and_a_change_turns_it_off(rowen, home, query):
    assert rowen("guard", "add", saved(PUSH, DOCS), "--project", SHOP).code == 0
    assert exported(home) == {}
    turned_on = rowen("guard", "on", "push")
    assert turned_on.code == 0 and "rowen init" in turned_on.err
    rowen("guard", "add", saved(PUSH), "--project", SHOP)
    assert exported(home) == {SHOP: ["push"]}
    assert query("SELECT project, moment, text FROM advice") == [(SHOP, "call", "Do not push.")]

    Path("shown.toml").write_text(rowen("guard", "show", "push").out)
    assert rowen("guard", "add", "shown.toml", "--project", SHOP).out.startswith("Kept push")

    explained = rowen("guard", "explain", "cd . && git push", "--project", SHOP)
    assert explained.out.startswith("It would be stopped by push.")
    mention = rowen("guard", "explain", "echo 'git push'", "--project", SHOP)
    assert mention.out.startswith("It would not be stopped.")

    log_firing(home, "s1")
    log_firing(home, "s2", project="/srv/other")
    (home.firings / "damaged.json").write_text("{")
    listed = json.loads(rowen("guard", "list", "--json").out)
    assert [(one["firings"], bool(one["last_fired"])) for one in listed] == [(0, False), (1, True)]
    assert home.firing_logs() == []

    def firings():
        return [one["firings"] for one in json.loads(rowen("guard", "list", "--json").out)]

    rowen("guard", "add", saved(PUSH), "--project", SHOP)
    assert firings() == [0, 1]
    rowen("guard", "add", saved(Guard("push", "Ask first.", PUSH.call)), "--project", SHOP)
    assert (exported(home), firings()) == ({}, [0, 0])


def test_an_id_that_two_projects_have_means_this_folder_or_needs_a_project(rowen, home, user_home):
    for project in (SHOP, "/srv/blog"):
        rowen("guard", "add", saved(PUSH), "--project", project)
    refused = rowen("guard", "on", "push")
    assert refused.code == 2 and "/srv/blog, /srv/shop" in refused.err
    rowen("guard", "add", saved(PUSH))
    rowen("guard", "on", "push")
    rowen("guard", "on", "push", "--project", SHOP)
    assert set(exported(home)) == {SHOP, str(user_home.resolve())}


@pytest.mark.parametrize("action", ["on", "off", "remove"])
def test_naming_a_project_never_changes_the_guard_that_holds_everywhere(rowen, action):
    rowen("guard", "add", saved(PUSH), "--everywhere")
    rowen("guard", "off" if action == "on" else "on", "push")
    before = rowen("guard", "list", "--json").out
    refused = rowen("guard", action, "push", "--project", SHOP)
    assert refused.code == 2 and "--everywhere" in refused.err
    assert rowen("guard", "list", "--json").out == before
    assert rowen("guard", "show", "push", "--project", SHOP).code == 0
    assert rowen("guard", action, "push", "--everywhere").code == 0


@pytest.mark.parametrize("ending", ["noise", "reversed"])
def test_a_guard_stops_with_its_finding(register, home, query, ending):
    rule = decisions.add(register, SHOP, "Never use yarn.")
    [added] = add_guards(register, SHOP, [Guard("yarn", "Never use yarn.", ("run ^yarn",))])
    assert added.guard.finding_id == rule.id
    assert turn_on(register, "yarn", SHOP).enabled
    if ending == "noise":
        decisions.misfile(register, rule.id, "no")
    else:
        decisions.add(register, SHOP, "Always use yarn.")
        assert exported(home) == {}
        decisions.close(register, rule.id, "no")
    assert exported(home) == {}
    assert query("SELECT enabled FROM guards") == [(False,)]


def test_history_is_replayed_without_its_transcripts_and_can_be_forgotten(
    rowen, register, home, query, user_home
):
    def session(day):
        start = f"2026-03-0{day}T10:00:00"
        return Transcript(user_home / ".claude", f"s{day}", SHOP, start).prompt(f"Task {day}.")

    def edit(transcript, path, old="", new="x"):
        change = {"file_path": f"{SHOP}/{path}", "old_string": old, "new_string": new}
        return transcript.call("Edit", change)

    rule = "From now on, always update the docs when you change the code."
    edit(session(1), "src/a.ts", new=f"a as any // {SECRET}").reply("Done.").prompt(rule)
    beside = session(2).shell("git worktree add -b fix ../shop-fix")
    edit(beside, "../shop-fix/src/a.ts", "a as any", "a as any\nb").reply("Done.").prompt(rule)
    session(3).prompt(rule)
    edit(edit(session(4), "src/b.ts"), "docs/b.md").reply("Done.").prompt("/review 12")
    last = session(5)
    change = {"type": "tool_use", "name": "Write", "input": {"file_path": f"{SHOP}/src/c.py"}}
    last.entry("assistant", [change], isSidechain=True, agentId="a1").reply("Done.").prompt("Push.")
    line = f"git commit -m '{'long ' * 70}' && git push && echo '{'long ' * 70}'"
    push = {"type": "tool_use", "name": "Bash", "input": {"command": line}}
    last.entry("assistant", [push], gitBranch="main")
    assert rowen("harvest").code == 0
    for path in user_home.glob(".claude/projects/*/*"):
        path.unlink()

    [(finding_id,)] = query("SELECT DISTINCT finding_id FROM occurrences WHERE session_id = 's1'")
    on_main = Guard("main", "Use a branch.", PUSH.call, branch="^main$")
    skill = Guard("skill", "Be brief.", ("skill review",))
    with register.read() as db:
        docs, *others = backtest(db, SHOP, [DOCS, NO_ANY, on_main, skill], {"docs": finding_id})
    assert (docs.sessions, docs.sessions_fired, docs.firings) == (5, 3, 3)
    assert (docs.repeats, docs.repeats_caught, docs.fired_when_taught) == (2, 1, True)
    assert docs.caught_by_chance == 2 * 1 / 4
    assert [[one.session_id for one in result.examples] for result in others] == [
        ["s1"],
        ["s5"],
        ["s4"],
    ]
    assert others[0].examples[0].matched == "a as any // [redacted]"
    assert SECRET not in str(query("FROM stored_events"))

    rowen("guard", "add", saved(DOCS), "--project", SHOP, "--finding", finding_id)
    slip = saved(Guard("slip", "Test it.", after=("edit scr/**",)))
    assert "check those patterns" in rowen("guard", "test", slip, "--project", SHOP).out
    shown = rowen("guard", "test", "docs").out
    assert "in 3 of 5 sessions" in shown and "1 of the 2 times" in shown
    assert "edit src/c.py" in shown and "prevent" not in shown

    rowen("guard", "on", "docs")
    for name in ("s1", "s2"):
        log_firing(home, name, guard_id="docs")
    home.hook_state.mkdir()
    (home.hook_state / "s1.marks").write_text("fired docs\n")
    assert rowen("forget", "--session", "s1").code == 0
    assert query("SELECT session_id FROM guard_firings") == [("s2",)]
    assert "[redacted]" not in str(query("SELECT calls FROM stored_events"))
    assert not home.hook_state.exists() and exported(home) == {SHOP: ["docs"]}
    assert rowen("forget", "--project", SHOP).code == 0
    assert query("FROM guards") == query("FROM firings") == [] and exported(home) == {}
