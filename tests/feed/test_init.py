"""`rowen init`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowen.agents.claude.settings import END, START, with_hook
from rowen.home.settings import read_config
from tests.support.harvesting import script
from tests.support.transcripts import Transcript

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
    assert settings.read_text() == "{}\n"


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


VALUES = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(st.text(), VALUES, max_size=4), st.sampled_from([None, 0, 2, 4, "\t"]))
def test_any_settings_keep_their_values_and_come_back_as_they_were(theirs, indent):
    original, path = json.dumps(theirs, indent=indent, ensure_ascii=False), Path("settings.json")
    text = with_hook(original, path, START, "rowen hook session-start")
    text = with_hook(text, path, END, "rowen hook session-end")
    installed = json.loads(text)
    assert (list(installed.pop("hooks")), installed) == ([START, END], theirs)
    assert with_hook(with_hook(text, path, START, None), path, END, None) == original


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
    assert (commands(settings, START), len(commands(settings, END))) == ([], 1)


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
def test_without_a_yes_it_only_shows_the_changes(rowen, settings, home, flags, code):
    result = rowen("init", "--model", "ollama:small", *flags)
    assert (result.code, settings.exists(), home.path.exists()) == (code, False, False)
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
