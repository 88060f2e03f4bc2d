"""`rowen init`."""

import json
import os
import subprocess
import sys

import click
import pytest

from rowen.agents.installed import INSTALLERS, agents_with_hooks
from rowen.home.settings import read_config
from tests.support.harvesting import files_of, script
from tests.support.transcripts import Transcript

pytestmark = pytest.mark.usefixtures("no_agents_on_path")

START, END = "SessionStart", "SessionEnd"
THEIRS = """{
\t"model":   "opus",
\t"env": {"GREETING": "caf\\u00e9 }, 你好", "LIMIT": 1.50},
\t"hooks": {
\t\t"SessionStart": [{"matcher": "startup", "hooks": [{"type": "command", "command": "date"}]}],
\t\t"Stop": []
\t},
\t"permissions": { "allow": ["Bash(ls)"] }
}
"""


@pytest.fixture
def settings(user_home):
    path = user_home / ".claude" / "settings.json"
    path.parent.mkdir()
    return path


@pytest.fixture
def claude_installed(tmp_path, monkeypatch):
    (tmp_path / "claude").touch(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def history(user_home, settings):
    Transcript(user_home / ".claude").prompt("From now on, always use pnpm here.").reply("I will.")


@pytest.fixture
def press(monkeypatch):
    """Put a person at the terminal, who will press these keys and no more."""

    def keys(typed):
        left = iter(typed)
        monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
        monkeypatch.setattr(click, "getchar", lambda: next(left, ""))

    return keys


def commands(settings, event):
    groups = json.loads(settings.read_bytes()).get("hooks", {}).get(event, [])
    return [hook["command"] for group in groups for hook in group["hooks"]]


def test_the_installed_command_works_with_no_path_from_any_folder(
    rowen, settings, publish, home, tmp_path
):
    publish({"id": "it"})
    moved = home.path.rename(tmp_path / "it's a $home; really")
    assert rowen("init", "--yes", "--home", moved).code == 0
    [command] = commands(settings, START)
    (tmp_path / "rowen.py").write_text("raise SystemExit('The project has a module of this name.')")
    message = b'{"cwd": "/srv/shop"}'
    output = subprocess.check_output(command, shell=True, input=message, cwd=tmp_path, env={})
    assert b"Advice of it" in output
    assert rowen("init", "--undo", "--yes").code == 0
    assert settings.read_text() == "{}\n"  # Only the other home knows that `init` made it.


@pytest.mark.parametrize(
    "original",
    [
        THEIRS.encode(),
        THEIRS.replace("\n", "\r\n").encode("utf-8-sig"),
        f"\n\n{THEIRS}\n".encode("utf-16"),
        b'{"model":"opus"}',
    ],
    ids=["tabs", "Windows", "UTF-16", "one line"],
)
def test_undo_gives_back_the_same_bytes_and_a_second_run_changes_nothing(rowen, settings, original):
    settings.write_bytes(original)
    assert "hook session-end" in rowen("init", "--yes", "--session-end").out
    installed = settings.read_bytes()
    assert "hook session-start" in commands(settings, START)[-1]
    assert "nothing to change" in rowen("init", "--yes").out
    assert settings.read_bytes() == installed
    assert rowen("init", "--undo", "--yes").code == 0
    assert settings.read_bytes() == original


def test_every_agent_that_is_found_is_set_up_and_undo_leaves_no_trace(
    rowen, user_home, no_agents_on_path, tmp_path, monkeypatch
):
    for program in ("claude", "codex", "copilot"):
        (no_agents_on_path / program).touch(0o755)
    monkeypatch.setenv("CODEX_HOME", str(user_home / "deep" / "codex"))
    monkeypatch.setenv("ROWEN_HOME", str(tmp_path))
    gemini = user_home / ".gemini" / "settings.json"
    gemini.parent.mkdir()
    gemini.write_bytes(b'\xef\xbb\xbf{\r\n  "ui": {} // Mine.\r\n}\r\n')
    before = files_of(user_home)

    assert "/hooks" in rowen("init", "--yes").out
    assert [one.agent for one in agents_with_hooks()] == list(INSTALLERS)
    assert "--agent codex" in commands(user_home / "deep/codex/hooks.json", "PreToolUse")[0]
    assert b'"ui": {}, // Mine.\r\n' in gemini.read_bytes()
    assert b'"timeout": 10000' in gemini.read_bytes()
    assert "nothing to change" in rowen("init", "--yes").out

    assert rowen("init", "--undo", "--yes").code == 0
    assert (files_of(user_home), os.listdir(user_home)) == (before, [".gemini"])
    assert agents_with_hooks() == []


def test_forgetting_takes_the_stated_rules_and_leaves_undo_exact(
    rowen, hook, publish, home, user_home
):
    publish()
    rowen("init", "--yes", "--agent", "copilot")
    hook("prompt", prompt="Never edit the generated files.")
    assert list(home.hook_state.iterdir())
    assert rowen("forget", "--before", "2001-01-01").code == 0
    assert not home.hook_state.exists()
    rowen("init", "--undo", "--yes")
    assert not (user_home / ".copilot").exists()


def test_one_agent_or_one_file_can_be_named(rowen, user_home, settings):
    (user_home / ".codex").mkdir()
    rowen("init", "--yes", "--settings", "project.json")
    assert (len(commands(user_home / "project.json", START)), agents_with_hooks()) == (1, [])
    rowen("init", "--yes", "--agent", "Gemini")
    assert [one.agent for one in agents_with_hooks()] == ["gemini"]
    assert rowen("init", "--settings", "x", "--agent", "codex", "--agent", "gemini").code == 2


def test_one_unreadable_file_does_not_stop_the_other_agents(rowen, user_home, settings):
    settings.write_text("{oops")
    (user_home / ".codex").mkdir()
    result = rowen("init", "--yes")
    assert (result.code, str(settings) in result.err, settings.read_text()) == (1, True, "{oops")
    assert [one.agent for one in agents_with_hooks()] == ["codex"]


@pytest.mark.parametrize("events", [{START: "start"}, {START: "start", END: "end"}])
def test_an_earlier_set_up_is_upgraded_and_keeps_its_choice(rowen, user_home, settings, events):
    old = "/old/python -P -m rowen hook session-{} --home '/old/my home'"
    hooks = {name: [{"hooks": [{"command": old.format(one)}]}] for name, one in events.items()}
    settings.write_text(json.dumps({"hooks": hooks}))
    (user_home / ".codex").mkdir()
    rowen("init", "--yes")
    assert "/old/" not in settings.read_text()
    for path in (settings, user_home / ".codex" / "hooks.json"):
        counts = [len(commands(path, name)) for name in (START, "PreToolUse", END)]
        assert counts == [1, 1, END in events]


def test_an_old_hook_is_replaced_and_the_users_own_are_left(rowen, settings):
    own = ["date", "nvm use && rowen hook session-start", "rowen hook session-start | tee log"]
    group = [{"type": "command", "command": c} for c in ["/old/rowen hook session-start", *own]]
    settings.write_text(json.dumps({"hooks": {START: [{"hooks": group}]}}))
    rowen("init", "--yes")
    assert commands(settings, START)[:-1] == own
    rowen("init", "--undo", "--yes")
    assert commands(settings, START) == own


def test_the_session_end_hook_can_be_taken_out_alone(rowen, settings):
    rowen("init", "--yes", "--session-end")
    rowen("init", "--yes", "--no-session-end")
    assert (len(commands(settings, START)), commands(settings, END)) == (1, [])


def test_a_first_set_up_harvests_automatically_and_a_later_no_is_kept(rowen, settings):
    assert "no sessions to learn from yet" in rowen("init", "--yes").out
    assert len(commands(settings, END)) == 1
    rowen("init", "--yes", "--no-session-end")
    rowen("init", "--yes")
    assert commands(settings, END) == []


def test_yes_harvests_but_neither_calls_a_model_nor_has_a_hook_call_it(
    rowen, settings, history, model, query
):
    result = json.loads(rowen("init", "--yes", "--json", "--model", model.spec).out)
    assert (result["applied"], result["harvest"]["sessions"]) == (True, 1)
    assert query("SELECT count(*) FROM sessions") == [(1,)]
    assert (model.requests, commands(settings, END)) == ([], [])


@pytest.mark.parametrize("flags", ["--yes --dry-run", "--yes --undo", "--yes --no-hooks", ""])
def test_these_harvest_nothing(rowen, history, home, flags):
    rowen("init", *flags.split())
    assert not home.register.exists()


def test_a_person_sees_the_price_and_only_their_yes_calls_the_model(
    rowen, settings, history, model, press, configure
):
    model.script = script()
    configure(f'[models.prices]\n"{model.spec}" = {{ input = 10, output = 10 }}')

    def keys():
        assert model.requests == []
        yield "y"
        assert model.requests
        yield "y"

    press(keys())
    shown = rowen("init", "--model", model.spec).out
    assert "tokens to read ($0.0" in shown
    assert "for at most $50.00 each time" in shown
    assert len(commands(settings, END)) == 1


def test_a_suggestion_that_is_accepted_is_told(rowen, publish, settings, press, query):
    publish({"id": "once", "sessions": 1})
    press("aqy")
    assert "Suggestions: 1 accepted" in rowen("init", "--model", "none").out
    assert query("SELECT text FROM advice") == [("Advice of once.",)]


def test_a_model_that_is_turned_down_is_not_set(rowen, home, settings, claude_installed, press):
    press("ny")
    assert rowen("init").code == 0
    assert (read_config(home).models.fast, len(commands(settings, END))) == ("none", 1)


def test_no_hook_is_put_beside_the_plugins(rowen, settings):
    settings.write_text('{"enabledPlugins": {"rowen@rowen": true}}')
    rowen("init", "--yes", "--session-end")
    assert list(json.loads(settings.read_text())["hooks"]) == [END]


def test_a_linked_file_stays_linked_and_another_folder_is_honoured(rowen, tmp_path, monkeypatch):
    real, link = tmp_path / "dotfile.json", tmp_path / "settings.json"
    real.write_text("{}")
    link.symlink_to(real)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    rowen("init", "--yes")
    assert (link.is_symlink(), len(commands(real, START))) == (True, 1)


@pytest.mark.parametrize(
    "content", ['{"a": 1,}', "// note\n{}", "[]", '{"hooks": []}', '{"hooks": {"SessionStart": 1}}']
)
def test_settings_that_cannot_be_read_are_named_and_nothing_changes(rowen, settings, home, content):
    settings.write_text(content)
    result = rowen("init", "--yes", "--model", "ollama:small")
    assert (result.code, str(settings) in result.err) == (1, True)
    assert (settings.read_text(), home.path.exists()) == (content, False)


@pytest.mark.parametrize(("flags", "code"), [(["--dry-run", "--yes"], 0), ([], 1)])
def test_a_dry_run_shows_the_changes_and_no_terminal_names_the_files(
    rowen, settings, home, flags, code
):
    result = rowen("init", "--model", "ollama:small", *flags)
    assert (result.code, settings.exists(), home.path.exists()) == (code, False, False)
    if code:
        assert (result.out, str(settings) in result.err) == ("", True)
    else:
        assert '+fast = "ollama:small"' in result.out
        assert "hook session-start" in result.out


def test_the_model_is_set_and_the_rest_of_the_config_is_kept(rowen, configure, home, settings):
    configure('# Mine.\n[Models]\nFast = "none"  # For now.\n\n[feed]\ntokens = 300\n')
    result = rowen("init", "--yes", "--no-hooks", "--json", "--model", "Ollama:small")
    assert (list(json.loads(result.out)["changes"]), settings.exists()) == (
        [str(home.config)],
        False,
    )
    assert 'Fast = "ollama:small"  # For now.' in home.config.read_text()
    assert (read_config(home).models.strong, read_config(home).feed.tokens) == ("ollama:small", 300)


def test_a_model_is_never_chosen_without_a_persons_word(rowen, home, claude_installed):
    assert "claude-cli:haiku" in rowen("init", "--yes").err
    assert read_config(home).models.fast == "none"
    assert rowen("init", "--yes", "--model", "haiku").code == 2


def test_without_claude_the_models_of_codex_are_offered(rowen, tmp_path, monkeypatch):
    (tmp_path / "codex").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Codex is installed, so codex-cli:" in rowen("init", "--yes", "--no-hooks").err
    assert "`rowen init` offers codex-cli:" in rowen("doctor").out


@pytest.mark.parametrize("key", ["y", "n"])
def test_at_a_terminal_it_suggests_claude_and_asks(home, settings, claude_installed, key):
    pexpect = pytest.importorskip("pexpect")
    with pexpect.spawn(sys.executable, ["-m", "rowen", "init"], timeout=60) as terminal:
        terminal.delaybeforesend = 0.5  # The terminal drops a key sent before it is in raw mode.
        terminal.expect_exact("Use them?")
        terminal.send("y")
        terminal.expect("hook session-start.*Make these changes")
        assert not settings.exists()
        terminal.send(key)
        terminal.expect(pexpect.EOF)
    assert settings.exists() == (key == "y")
    assert read_config(home).models.strong == ("claude-cli:opus" if key == "y" else "none")
