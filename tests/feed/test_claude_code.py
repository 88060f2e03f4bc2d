"""The plugins, their skill and the harvest at a session's end, in the real Claude Code."""

import json
import re
from pathlib import Path

import pytest

from tests.support.anthropic import ToolUse
from tests.support.asking import wait_until
from tests.support.clients import Claude

ROOT = Path(__file__).parents[2]
SESSION = "0b6f3c1e-5a47-4d2b-9c35-7e1f20a8d914"


@pytest.fixture
def claude(user_home, tmp_path):
    with Claude(user_home, tmp_path.resolve()) as client:
        yield client


def test_the_marketplace_and_its_plugins_validate(claude):
    for folder in (ROOT, *(ROOT / "plugins").iterdir()):
        assert "passed" in claude.run("plugin", "validate", "--strict", folder)


def test_the_plugin_has_the_server(claude):
    claude.answer_first_questions()
    listed = claude.run("--plugin-dir", ROOT / "plugins/rowen", "mcp", "list")
    assert re.search("plugin:rowen:rowen: rowen mcp .*Connected", listed)


def test_a_session_is_harvested_when_it_ends(claude, rowen, query, home):
    assert rowen("init", "--yes", "--session-end", "--no-mcp", "--agent", "claude").code == 0
    claude.run("-p", "Write the notes.", "--session-id", SESSION)
    wait_until(lambda: "Harvested" in (home.feed / "session-end.log").read_text())
    assert query("SELECT session_id FROM sessions") == [(SESSION,)]


def test_the_harvest_skill_is_refused_in_a_managed_goal_session(claude, query):
    api = claude.service

    def obedient(asked):
        if "must not harvest itself. Run" in asked.text or len(api.requests) > 3:
            return "It refused."
        return ToolUse("Bash", {"command": re.search(r"^rowen harvest .*", asked.text, re.M)[0]})

    markers = claude.project / ".claude" / "dev-harness" / "managed"
    markers.mkdir(parents=True)
    (markers / f"{SESSION}.json").write_text(json.dumps({"goal": "Finish."}))
    api.script = obedient
    plugin = ("--plugin-dir", ROOT / "plugins/rowen", "--strict-mcp-config")
    claude.run("-p", "/rowen:harvest", "--session-id", SESSION, *plugin)
    assert f"Session {SESSION} is a managed goal session" in api.requests[-1].text
    assert query("FROM sessions") == []
