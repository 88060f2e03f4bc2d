"""The hooks and the plugin in the vendor's real CLI, which talks to a loopback stand-in."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from tests.support.anthropic import ScriptedAnthropic, ToolUse
from tests.support.asking import wait_until
from tests.support.harvesting import noticing, script

pytestmark = pytest.mark.skipif(not shutil.which("claude"), reason="Claude Code is not on PATH")
ROOT = Path(__file__).parents[2]
SESSION = "0b6f3c1e-5a47-4d2b-9c35-7e1f20a8d914"
# Worded as the detectors would file it, were it taken for a person's words.
ADVICE = "No, I already told you: never use npm in the zanzibar folder."


@pytest.fixture
def api():
    with ScriptedAnthropic() as server:
        server.script = lambda asked: "Done."
        yield server


@pytest.fixture
def project(tmp_path, publish):
    folder = tmp_path.resolve()
    publish({"id": "it", "project": str(folder), "how_to_apply": ADVICE})
    return folder


@pytest.fixture
def claude(api, project):
    path = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"

    def run(*arguments):
        done = subprocess.run(
            ["claude", *map(str, arguments)],
            cwd=project,
            env=os.environ | api.environment | {"PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_the_marketplace_and_its_plugins_validate(claude):
    for folder in (ROOT, *(ROOT / "plugins").iterdir()):
        assert "passed" in claude("plugin", "validate", "--strict", folder)


def test_the_plugins_issues_reach_the_model_and_are_never_harvested(
    claude, api, model, rowen, query, user_home
):
    claude("plugin", "marketplace", "add", ROOT)
    claude("plugin", "install", "rowen@rowen")
    claude("-p", "Write the notes.", "--session-id", SESSION)
    assert ADVICE in api.requests[-1].text

    api.script = lambda asked: "<summary>The notes are written.</summary>"
    claude("-p", "/compact", "--resume", SESSION)
    [transcript] = user_home.glob(f".claude/projects/*/{SESSION}.jsonl")
    _, _, after_compaction = transcript.read_text().partition("compact_boundary")
    assert "SessionStart:compact" in after_compaction

    # With the plugin off, only what the hook said after the compaction can reach the model.
    claude("plugin", "disable", "rowen@rowen")
    claude("-p", "Now the index.", "--resume", SESSION)
    assert ADVICE in api.requests[-1].text
    assert "Write the notes." not in api.requests[-1].text

    model.script = script(noticing(ADVICE))
    assert rowen("harvest", transcript, "--model", model.spec).code == 0
    assert {"notice", "compaction"} <= {kind for (kind,) in query("SELECT kind FROM events")}
    assert model.requests
    assert query("FROM events WHERE text LIKE '%zanzibar%'") == query("FROM candidates") == []
    assert query("SELECT id, tally FROM findings") == [("it", 2)]
    assert query("SELECT session_id, source FROM deliveries") == [(SESSION, "startup")]


def test_the_hooks_that_init_installs_tell_a_session_and_then_harvest_it(
    claude, api, rowen, query, home
):
    assert rowen("init", "--yes", "--session-end").code == 0
    claude("-p", "Write the notes.", "--session-id", SESSION)
    assert ADVICE in api.requests[-1].text
    wait_until(lambda: "Harvested" in (home.feed / "session-end.log").read_text())
    assert query("SELECT session_id FROM sessions") == [(SESSION,)]


def test_the_harvest_skill_is_refused_in_a_managed_goal_session(claude, api, project, query):
    def obedient(asked):
        if "must not harvest itself. Run" in asked.text or len(api.requests) > 3:
            return "It refused."
        return ToolUse("Bash", {"command": re.search(r"^rowen harvest .*", asked.text, re.M)[0]})

    markers = project / ".claude" / "dev-harness" / "managed"
    markers.mkdir(parents=True)
    (markers / f"{SESSION}.json").write_text(json.dumps({"goal": "Finish."}))
    api.script = obedient
    claude("-p", "/rowen:harvest", "--session-id", SESSION, "--plugin-dir", ROOT / "plugins/rowen")
    assert f"Session {SESSION} is a managed goal session" in api.requests[-1].text
    assert query("FROM sessions") == []
