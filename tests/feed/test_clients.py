"""What the model is sent by each agent's real client, once Rowen's hooks are installed."""

import functools
import shutil
import subprocess
from collections import namedtuple
from pathlib import Path

import pytest

from rowen.cli.main import main
from rowen.feed.command import ENTRY
from rowen.home import Home
from tests.support.clients import CLIENTS, Claude, Codex, Copilot, Gemini
from tests.support.harvesting import noticing, script
from tests.support.transcripts import Transcript

ROOT = Path(__file__).parents[2]
PROMPT, TASK = "Write the notes.", "Count the pages."
# Each is worded as the detectors would file it, were it taken for a person's words.
ADVICE = "never use npm in the zanzibar folder"
DENIAL = "No, I told you: never make a lock file in zanzibar"
WARNING = "No, I told you: always date the zanzibar notes"
REMINDER = "No, I told you: always update the zanzibar index"
HINT = "npx quux"
TYPED_RULE = "From now on, always write dates in the Julian calendar."
GUARDS = f"""
[[guard]]
id = "no-lock-file"
call = ['run ^touch yarn.lock']
then = "block"
say = "{DENIAL}"

[[guard]]
id = "dated-notes"
call = ["edit *.md"]
text = "Undated"
say = "{WARNING}"

[[guard]]
id = "index-follows-count"
after = ["run ^wc "]
unless = ["edit index.md"]
say = "{REMINDER}"
"""
World = namedtuple("World", "home project")


def rowen_in(home, *arguments):
    assert main([*map(str, arguments), "--home", str(home.path)]) == 0


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """A project with a rule, a known fix and three guards."""
    folder = tmp_path_factory.mktemp("world").resolve()
    home, project = Home(folder / "home"), folder / "shop"
    subprocess.run(["git", "init", "--quiet", project], check=True)
    for day in (1, 2, 3):
        earlier = Transcript(folder, f"earlier-{day}", str(project), f"2026-03-0{day}T10:00:00")
        earlier.prompt("Set it up.").missing_program("quux")
        earlier.shell("npm install").prompt(f"No, {ADVICE}.").reply("I won't.")
    (folder / "guards.toml").write_text(GUARDS)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project)
        rowen_in(home, "harvest", folder / "projects", "--model", "none")
        rowen_in(home, "guard", "add", folder / "guards.toml")
        for guard in ("no-lock-file", "dated-notes", "index-follows-count"):
            rowen_in(home, "guard", "on", guard)
    return World(home, project)


def install(client, home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(client.user_home))
        rowen_in(home, "init", "--yes", "--no-session-end", "--no-mcp", "--agent", client.name)


def calls_of(client):
    """They meet every hook, and heed none."""
    return [
        client.shell("cd . && A=1 touch yarn.lock"),
        client.shell("quux --version"),
        client.shell("quux --version"),
        client.write("notes.md", "Undated notes"),
        *client.delegate(TASK),
    ]


def work(client):
    """Run a session of those calls. Returns the names of the files that it made."""
    # What calls for the reminder at the stop is the subagent's doing.
    client.session(PROMPT, *calls_of(client), delegated=[client.shell("wc -l notes.md")])
    made = [path for path in client.project.iterdir() if path.is_file()]
    for path in made:
        path.unlink()
    return {path.name for path in made}


@pytest.fixture(scope="module")
def worked(world, tmp_path_factory):
    """A function from a type of client to one that has done `work`, which it does only once."""

    @functools.cache
    def client_of(kind):
        with kind(tmp_path_factory.mktemp(kind.name), world.project) as client:
            install(client, world.home)
            client.trust_hooks()
            assert work(client) == {"notes.md"}
        return client

    return client_of


def split_requests(client):
    """The texts of the session's own requests, and the text of its subagent's last."""
    texts = [asked.text for asked in client.service.requests]
    [_, subagent] = (text for text in texts if PROMPT not in text)
    return [text for text in texts if PROMPT in text], subagent


def check_all_was_said(client):
    texts, subagent = split_requests(client)
    # The model stops twice: it is sent back the first time only.
    assert len(texts) == len(calls_of(client)) + 2
    assert ADVICE in texts[0].lower()
    assert TASK in subagent
    assert ADVICE in subagent.lower()

    # Each comes once, right after its cause, and is in every request from then on.
    for words, first in ((DENIAL, 1), (HINT, 2), (WARNING, 4), (REMINDER, len(texts) - 1)):
        counts = [text.count(words) for text in texts]
        assert counts == [0] * first + [1] * (len(texts) - first), words
    assert REMINDER not in subagent


@pytest.mark.parametrize("kind", CLIENTS)
def test_the_model_gets_the_briefing_a_denial_a_hint_and_each_reminder_once(kind, worked):
    check_all_was_said(worked(kind))


def test_the_plugin_says_the_same(world, user_home, monkeypatch):
    monkeypatch.setenv("ROWEN_HOME", str(world.home.path))
    with Claude(user_home, world.project) as claude:
        claude.run("plugin", "marketplace", "add", ROOT)
        claude.run("plugin", "install", "rowen@rowen")
        assert work(claude) == {"notes.md"}
    check_all_was_said(claude)


def uninstall(client, home):
    """Python is left, and exits 2 for a script that is gone, which to an agent means "block"."""
    [settings] = (one for one in client.folder.rglob("*.json") if str(ENTRY) in one.read_text())
    settings.write_text(settings.read_text().replace(str(ENTRY), str(home.path / "gone.py")))


def damage(client, home):
    for path in home.path.rglob("*"):
        if path.is_file():
            path.write_bytes(b'{"\xff\x00')


@pytest.mark.parametrize("mishap", [uninstall, damage])
@pytest.mark.parametrize("kind", CLIENTS)
def test_a_client_works_as_if_it_had_no_hooks(kind, mishap, world, home, user_home):
    shutil.copytree(world.home.path, home.path)
    with kind(user_home, world.project) as client:
        install(client, home)
        mishap(client, home)
        client.trust_hooks()
        assert work(client) == {"notes.md", "yarn.lock"}
    texts, subagent = split_requests(client)
    assert len(texts) == len(calls_of(client)) + 1
    for sign in ("[rowen", "rowen:", "zanzibar", HINT, "gone.py", "Traceback", "hook error"):
        assert sign not in texts[-1] + subagent


@pytest.fixture(scope="module")
def compacted(world, tmp_path_factory):
    """Claude Code, after a person has typed a rule, `/compact`, and the next task."""
    with Claude(tmp_path_factory.mktemp("typed"), world.project) as claude:
        install(claude, world.home)
        with claude.terminal() as say:
            claude.service.script = lambda asked: "Understood."
            say(TYPED_RULE, shown="Understood.")
            claude.service.script = lambda asked: "<summary>They had a talk.</summary>"
            say("/compact", shown="Compacted")
            claude.service.script = lambda asked: "Finished."
            say(PROMPT, shown="Finished.")
    return claude


def test_a_rule_that_was_just_typed_is_there_after_a_compaction(compacted):
    asked = next(one for one in compacted.service.requests if one.tools and PROMPT in one.text)
    assert "They had a talk." in asked.text
    assert "Understood." not in asked.text
    _, _, told = asked.text.partition("[rowen")
    assert "Always write dates in the Julian calendar." in told
    assert ADVICE in told.lower()


def test_a_harvest_takes_none_of_rowens_words_for_evidence(
    world, worked, compacted, home, model, query
):
    claude, codex, gemini = (worked(kind).folder for kind in (Claude, Codex, Gemini))
    logs = [claude / "projects", codex / "sessions", gemini / "tmp", compacted.folder / "projects"]
    logs.append(worked(Copilot).folder / "session-state")
    shutil.copytree(world.home.path, home.path)
    model.script = script(noticing("zanzibar", HINT, "[rowen"))
    rowen_in(home, "harvest", *logs, "--model", model.spec)

    def in_new_sessions(columns, table):
        sessions = "SELECT session_id FROM sessions WHERE session_id NOT LIKE 'earlier-%'"
        return query(f"SELECT {columns} FROM {table} WHERE session_id IN ({sessions})")

    for (text,) in in_new_sessions("text", "events"):
        assert not any(words in text for words in ("[rowen", "zanzibar", HINT)), text
    quotes = {quote for (quote,) in in_new_sessions("quote", "candidates")}
    assert {one for one in quotes if not one.endswith("quux: command not found")} == {TYPED_RULE}
    assert any("Julian" in asked.text for asked in model.requests)

    # The hooks' own records are matched with the transcripts: one briefing each, and three guards.
    assert in_new_sessions("source", "deliveries") == [("startup",)] * 5
    assert len(in_new_sessions("guard_id", "guard_firings")) == 4 * 3
