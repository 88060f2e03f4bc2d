"""Hooks go into any settings file, and come out of it again without a trace."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowen.agents.hooks_file import OWN_COMMAND, HooksFile
from rowen.agents.installed import INSTALLERS
from rowen.agents.installer import END
from rowen.feed import command
from rowen.feed.setup import installation, removal
from rowen.files import edits
from rowen.home import Home

PLUGINS = Path(__file__).parents[2] / "plugins"
MINE = {"matcher": "Bash", "hooks": [{"type": "command", "command": "date"}]}
VALUES = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
HOOKS = st.dictionaries(
    st.sampled_from(["SessionStart", "BeforeTool", "Other"]), st.lists(st.just(MINE), max_size=2)
)
GAPS = st.sampled_from(["", " ", "\n", "\n\t", ' // a "note", [\n', "/* }, */", "\n\n  "])


@pytest.fixture(autouse=True)
def no_other_writer(monkeypatch):
    monkeypatch.setattr(edits, "SETTLE_SECONDS", 0)


def round_trip(home, agent, original):
    """The settings as they were while the hooks were in."""
    file = HooksFile(INSTALLERS[agent], Path("settings.json"))
    file.path.write_bytes(original)
    installation(home, file, True).apply()
    text = file.read()
    assert all(len(file.own_hooks(text, one)) == 1 for one in file.installer.triggers)
    assert not installation(home, file, True).diff()
    removal(home, file).apply()
    assert file.path.read_bytes() == original
    return file.parse(text)


@given(
    st.sampled_from(list(INSTALLERS)),
    st.dictionaries(st.text(), VALUES, max_size=3),
    st.fixed_dictionaries({}, optional={"hooks": HOOKS}),
    st.sampled_from([None, 0, 2, "\t"]),
)
def test_any_settings_keep_their_values_and_come_back(home, agent, theirs, hooks, indent):
    original = json.dumps(hooks | theirs, indent=indent, ensure_ascii=False)
    installed = round_trip(home, agent, original.encode())
    assert theirs.items() <= installed.items()
    for name, groups in hooks.get("hooks", {}).items():
        assert installed["hooks"][name][: len(groups)] == groups


@given(st.fixed_dictionaries({}, optional={"hooks": HOOKS, "url": st.just("a://b")}), st.data())
def test_geminis_comments_may_be_anywhere(home, settings, data):
    pieces = ["", *json.JSONEncoder(indent=0).iterencode(settings)]
    original = "".join(piece.replace("\n", "") + data.draw(GAPS) for piece in pieces)
    line_end = data.draw(st.sampled_from(["\n", "\r\n"]))
    round_trip(home, "gemini", original.replace("\n", line_end).encode())


@pytest.mark.parametrize("original", [b"", b"\n", b"\xef\xbb\xbf", b"// Later.", b"{ }", b"{\n}\n"])
def test_a_file_with_nothing_in_it_comes_back(home, original):
    round_trip(home, "gemini", original)


def test_a_moved_home_keeps_every_position_and_undo_keeps_later_edits(home, tmp_path):
    file = HooksFile(INSTALLERS["codex"], tmp_path / "hooks.json")
    installation(home, file, False).apply()
    settings = json.loads(file.read())
    settings["hooks"]["Stop"].append(MINE)
    file.path.write_text(json.dumps(settings))
    assert not installation(home, file, None).diff()

    installation(Home("moved"), file, None).apply()
    own, mine = json.loads(file.read())["hooks"]["Stop"]
    assert ("moved" in own["hooks"][0]["command"], mine) == (True, MINE)
    removal(home, file).apply()
    assert json.loads(file.read()) == {"hooks": {"Stop": [MINE]}}


@pytest.mark.parametrize("folder", ["/plain", "/my tools", "/it's; $odd & more", '/say "hi"'])
def test_rowens_command_is_known_wherever_it_is_installed(monkeypatch, folder):
    monkeypatch.setattr("sys.executable", f"{folder}/python")
    monkeypatch.setattr(command, "ENTRY", Path(folder, "rowen/feed/entry.py"))
    assert OWN_COMMAND.fullmatch(command.hook_command(Home(folder), "stop", "codex"))


def test_the_plugins_have_the_hooks_that_init_installs():
    claude = INSTALLERS["claude"]
    commands = {one.event: f"rowen hook {one.event}" for one in claude.triggers}
    commands["pre-tool"] = 'sh "${CLAUDE_PLUGIN_ROOT}/hooks/pre-tool.sh"'
    for name in ("rowen", "rowen-auto-harvest"):
        assert json.loads((PLUGINS / name / "hooks/hooks.json").read_text())["hooks"] == {
            one.name: [claude.entry(one, commands[one.event] + command.FAIL_OPEN)]
            for one in claude.triggers
            if (one.event == END) == (name == "rowen-auto-harvest")
        }
