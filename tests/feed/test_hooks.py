"""The hooks during a session, in each agent's dialect."""

import io
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowen.agents.copilot.hook import Dialect
from rowen.agents.message import AGENTS
from rowen.feed import quick
from rowen.feed.command import ENTRY, hook_command
from rowen.feed.hints import error_shape
from rowen.guards.language import compiled, read_guards
from rowen.home import Home

SHOP = "/srv/shop"
GUARDS = r"""
[[guard]]
id = "no-yarn"
call = ['run ^yarn\b']
then = "block"
say = "Use pnpm."
[[guard]]
id = "test-first"
call = ['run ^git push\b']
unless = ['run ^pytest\b', "skill verify"]
then = "block"
say = "Run the tests first."
[[guard]]
id = "slow-build"
call = ['run ^make\b']
say = "The build is slow."
[[guard]]
id = "docs"
after = ["edit src/**"]
unless = ["edit docs/**"]
say = "Check the docs."
"""
NOT_FOUND = "bash: python: command not found"
HINT = {
    "finding_id": "f1",
    "program": "python",
    "words": [],
    "unless": "",
    "error": error_shape(NOT_FOUND),
    "text": "Use python3.",
}
RULE = "Never edit the files under generated/zanzibar."
SHELLS = {"claude": "Bash", "codex": "Bash", "gemini": "run_shell_command", "copilot": "bash"}
EDITS = {
    "claude": ("Write", {"file_path": f"{SHOP}/src/a.py", "content": "a"}),
    "codex": ("apply_patch", {"command": "*** Begin Patch\n*** Add File: src/a.py\n+a\n"}),
    "gemini": ("write_file", {"file_path": "src/a.py", "content": "a"}),
    "copilot": ("create", {"path": f"{SHOP}/src/a.py", "file_text": "a"}),
}
FAILURES = {
    "claude": {"hook_event_name": "PostToolUseFailure", "error": f"Exit code 127\n{NOT_FOUND}"},
    "codex": {"tool_response": f"{NOT_FOUND}\n"},
    "gemini": {"tool_response": {"llmContent": f"Output: {NOT_FOUND}\nExit Code: 127"}},
    "copilot": {"toolResult": {"textResultForLlm": f"{NOT_FOUND}\n<completed with exit code 127>"}},
}
COPILOT_NAMES = {"session_id": "sessionId", "tool_name": "toolName", "tool_input": "toolArgs"}


class Session:
    """Sends an agent's messages to the hooks, in this process."""

    def __init__(self, rowen, monkeypatch, agent):
        self.rowen, self.monkeypatch, self.agent = rowen, monkeypatch, agent

    def send(self, event, **fields):
        fields = {"session_id": "now", "cwd": SHOP} | fields
        if self.agent == "copilot":
            fields = {COPILOT_NAMES.get(name, name): value for name, value in fields.items()}
        stdin = io.TextIOWrapper(io.BytesIO(json.dumps(fields).encode()))
        self.monkeypatch.setattr("sys.stdin", stdin)
        result = self.rowen("hook", event, "--agent", self.agent)
        assert (result.code, result.err) == (0, "")
        return json.loads(result.out or "{}")

    def shell(self, command, event="pre-tool", **fields):
        call = {"tool_name": SHELLS[self.agent], "tool_input": {"command": command}}
        return self.send(event, **call, **fields)

    def edit(self):
        name, arguments = EDITS[self.agent]
        return self.send("pre-tool", tool_name=name, tool_input=arguments)

    def fail(self, **fields):
        return self.shell("python a.py", "post-tool", **FAILURES[self.agent], **fields)

    def subagent(self, **fields):
        if self.agent != "gemini":
            return self.send("subagent-start", **fields)
        arguments = {"agent_name": "helper", "prompt": "Look."}
        return self.send("pre-tool", tool_name="invoke_agent", tool_input=arguments, **fields)


@pytest.fixture
def exported(home):
    home.feed.mkdir(parents=True)
    guards = [compiled(guard) | {"finding_id": None} for guard in read_guards(GUARDS)]
    home.guards.write_text(json.dumps({SHOP: guards[1:], "*": guards[:1]}))
    home.hints.write_text(json.dumps({SHOP: [HINT]}))
    home.advice.write_text(json.dumps({SHOP: {"it": "Keep it short."}}))


@pytest.fixture(params=AGENTS)
def session(request, rowen, monkeypatch, exported):
    return Session(rowen, monkeypatch, request.param)


@pytest.fixture
def claude(rowen, monkeypatch, exported):
    return Session(rowen, monkeypatch, "claude")


def context(agent, event_name, text):
    if agent == "copilot":
        return {"additionalContext": text}
    return {"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": text}}


def firings(home):
    records = (json.loads(path.read_text()) for path in sorted(home.firings.glob("*.json")))
    return [(one["guard_id"], one["finding_id"], one["action"], one["moment"]) for one in records]


def test_a_block_is_a_denial_in_the_agents_own_words(session, home):
    reason = "[rowen guard no-yarn] Use pnpm."
    flat = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    expected = {"gemini": {"decision": "deny", "reason": reason}, "copilot": flat}.get(
        session.agent, {"hookSpecificOutput": {"hookEventName": "PreToolUse"} | flat}
    )
    assert session.shell("cd web && CI=1 /opt/bin/yarn add a") == expected
    assert session.shell("y'ar'n", cwd="/srv/blog") == expected
    assert session.shell("git commit -m 'Drop yarn'") == session.shell("ls") == {}
    assert firings(home) == [("no-yarn", None, "block", "call")] * 2
    assert (home.hooks_ran / session.agent).exists()


def test_a_block_with_a_condition_lets_the_retry_pass_and_stays_in_its_project(claude):
    assert "make the same call again" in str(claude.shell("git push"))
    assert claude.shell("git push", agent_id="a-subagent") == {}
    assert claude.shell("git push", session_id="blog", cwd="/srv/blog") == {}
    assert claude.shell("pytest", session_id="careful") == {}
    assert claude.shell("git push", session_id="careful") == {}
    assert claude.send("prompt", prompt="/verify", session_id="typed") == {}
    assert claude.shell("git push", session_id="typed") == {}


def test_a_reminder_at_a_call_is_given_once_where_the_model_will_see_it(session):
    text = "[rowen guard slow-build] The build is slow."
    before = session.shell("make")
    if session.agent == "gemini":
        assert session.shell("make", "post-tool", tool_response={"error": {"message": "No."}}) == {}
        assert (before, session.shell("ls", "post-tool")) == ({}, context("", "AfterTool", text))
    else:
        assert before == context(session.agent, "PreToolUse", text)
    assert session.shell("make") == session.shell("make", "post-tool") == {}


def test_a_stop_is_refused_once_for_a_change_and_never_twice_running(session, home):
    text = "[rowen guard docs] Check the docs."
    expected = {
        "claude": context("claude", "Stop", text),
        "gemini": {"decision": "deny", "reason": text},
    }.get(session.agent, {"decision": "block", "reason": text})
    assert session.send("stop") == session.edit() == {}
    assert session.send("stop") == expected
    # Gemini gives the reminder as a prompt, and after an edit does not say that it was sent back.
    assert session.send("prompt", prompt=text) == session.edit() == {}
    assert session.send("stop") == session.send("stop") == session.edit() == {}
    assert session.send("stop", stop_hook_active=True) == {}
    for _ in range(2):
        assert session.send("prompt", prompt="Go on.") == session.edit() == {}
        assert session.send("stop") == expected
    assert firings(home) == [("docs", None, "remind", "stop")] * 3


def test_a_hint_follows_a_known_error_once_in_a_session(session, home):
    name = {"claude": "PostToolUseFailure", "gemini": "AfterTool"}.get(session.agent, "PostToolUse")
    assert session.shell("python a.py", "post-tool") == {}
    assert session.fail() == context(session.agent, name, "[rowen hint] Use python3.")
    assert session.fail() == session.fail(session_id="blog", cwd="/srv/blog") == {}
    assert session.fail(session_id="next")
    assert firings(home) == [(None, "f1", "hint", "error")] * 2


def test_a_subagent_is_briefed_and_no_delivery_is_counted(session, home):
    session.send("prompt", prompt=RULE)
    answer = session.subagent()
    assert "[rowen briefing]" in str(answer)
    assert "Keep it short." in str(answer)
    assert RULE in str(answer)
    assert home.delivery_logs() == []
    if session.agent == "gemini":
        arguments = answer["hookSpecificOutput"]["tool_input"]
        assert (arguments["agent_name"], arguments["prompt"][:9]) == ("helper", "Look.\n\n[r")


def test_a_held_out_session_has_guards_but_no_advice_and_no_hints(claude, configure):
    configure("[feed]\nholdout = 0.5")
    told = {name: bool(claude.send("session-start", session_id=name)) for name in "abcdef"}
    assert set(told.values()) == {True, False}
    assert {name: bool(claude.subagent(session_id=name)) for name in told} == told
    assert {name: bool(claude.fail(session_id=name)) for name in told} == told
    assert all(claude.shell("yarn", session_id=name) for name in told)


def test_a_stated_rule_comes_back_with_no_harvest(session):
    assert session.send("prompt", prompt=f"Add a cart. {RULE}") == {}
    later = str(session.send("prompt", prompt="Go on."))
    if session.agent in ("claude", "codex"):
        assert later == "{}"
        assert RULE not in str(session.send("session-start", source="resume"))
        later = str(session.send("session-start", source="compact"))
    elif session.agent == "copilot":
        assert later == str(session.send("session-start", trigger="auto")) == "{}"
        assert session.send("prompt", sessionId="sub", parentAgentId="now", prompt="Look.") == {}
        later = str(session.send("prompt", prompt="Go on."))
        assert "Keep it short." in later
        assert session.send("prompt", prompt="Go on.") == {}
    assert RULE in later
    assert RULE not in str(session.subagent(session_id="other"))


@pytest.mark.parametrize(
    "prompt",
    [
        f"[rowen guard generated] {RULE}",
        f'<hook_prompt hook_run_id="stop:1">{RULE}</hook_prompt>',
        f"Why is this so?\n```\n{RULE}\n```",
        f"Fix it. <pasted_content>{RULE}</pasted_content>",
        f"<task-notification>{RULE}</task-notification>",
        "Add a cart.",
    ],
)
def test_only_a_persons_own_rule_is_kept(claude, home, prompt):
    claude.send("prompt", prompt=prompt)
    assert not home.hook_state.exists()


def test_every_rule_of_a_prompt_comes_back_once(claude):
    for _ in range(2):
        claude.send("prompt", prompt=f"{RULE} Add a cart. Always use pnpm for installs.")
    told = str(claude.send("session-start", source="compact"))
    assert [told.count(one) for one in (RULE, "Always use pnpm for installs.", "cart")] == [1, 1, 0]


def test_a_rule_is_redacted_before_it_is_kept(claude, home):
    token = "ghp_" + "a1B2" * 9
    claude.send("prompt", prompt=f"Always push with the token {token}.")
    [kept] = (path.read_text() for path in home.hook_state.iterdir())
    assert "Always push with the token [redacted]" in kept


def test_an_excluded_project_gets_nothing_and_leaves_nothing(claude, configure, home):
    configure(f'[projects]\nexclude = ["{SHOP}"]')
    answers = [claude.shell("yarn"), claude.edit(), claude.send("stop"), claude.fail()]
    assert not any([*answers, claude.subagent(), claude.send("prompt", prompt=RULE)])
    assert not home.hook_state.exists()


def test_what_is_said_once_is_not_said_when_it_cannot_be_remembered(claude, home, monkeypatch):
    claude.edit()
    real_open = type(home.path).open

    def full_disk(path, mode="r", *more, **options):
        if "r" not in mode:
            raise OSError(28, "No space left on device")
        return real_open(path, mode, *more, **options)

    monkeypatch.setattr(type(home.path), "open", full_disk)
    assert claude.send("stop") == claude.shell("git push") == claude.fail() == {}


def test_a_torn_line_spoils_no_other_and_old_state_is_pruned(claude, home):
    claude.shell("pytest")
    [marks] = home.hook_state.iterdir()
    marks.write_bytes(marks.read_bytes() + b'\n"to\xff')
    claude.edit()
    assert claude.send("stop")
    claude.send("session-start", session_id="next")
    assert marks.exists()
    os.utime(marks, (time.time() - 31 * 86400,) * 2)
    claude.send("session-start", session_id="next")
    assert not marks.exists()


def test_a_sessions_id_cannot_name_a_file_elsewhere(claude, home):
    claude.shell("pytest", session_id="../../a" * 100)
    assert len(list(home.hook_state.iterdir())) == 1


@pytest.mark.parametrize("damage", ["{damaged", "[]", '{"*": [{"id": 1}]}', '{"*": 3}', ""])
def test_damaged_exports_block_nothing(hook, home, exported, damage):
    home.guards.write_text(damage)
    home.hints.write_text(damage)
    call = {"tool_name": "Bash", "tool_input": {"command": "yarn"}, **FAILURES["claude"]}
    for event in ("pre-tool", "post-tool", "stop"):
        assert hook(event, **call)[:2] == (0, "")


def test_a_huge_message_is_let_through(hook, exported, monkeypatch):
    monkeypatch.setattr(quick, "MAX_MESSAGE_BYTES", 1 << 20)
    result = hook("pre-tool", tool_name="Bash", tool_input={"command": "yarn " + "a" * (3 << 20)})
    assert (result.code, result.out, "over 1 MB" in result.err) == (0, "", True)


def test_copilots_last_words_come_from_its_transcript(tmp_path):
    records = [{"type": "assistant.message", "data": {"content": one}} for one in ("Hm.", "Done.")]
    transcript = tmp_path / "events.jsonl"
    transcript.write_text("\n".join(map(json.dumps, [*records, {"type": "hook.start"}])))
    assert Dialect("stop", {"transcriptPath": str(transcript)}).last_words() == "Done."
    assert Dialect("stop", {}).last_words() == ""


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)


@given(st.dictionaries(st.text(), JSON, max_size=3), st.sampled_from(["utf-8", "utf-16"]))
def test_the_quick_reader_agrees_with_json(value, encoding):
    assert quick._parsed(json.dumps(value, ensure_ascii=False).encode(encoding)) == value


def test_the_installed_command_stays_light_and_fails_open(home, exported, tmp_path):
    def run(event, line="ls", script=ENTRY, **fields):
        call = {"tool_name": "Bash", "tool_input": {"command": line}}
        done = subprocess.run(
            hook_command(home, event, "claude").replace(ENTRY.as_posix(), script.as_posix()),
            shell=True,
            input=json.dumps({"session_id": "s", "cwd": SHOP, **call, **fields}),
            env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
            capture_output=True,
            text=True,
            check=True,
        )
        assert "did nothing" not in done.stderr
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert not imported & {"duckdb", "prefect", "pyarrow"}
        return done.stdout, imported

    assert "Use pnpm." in run("pre-tool", "yarn")[0]
    assert "Use python3." in run("post-tool", "python", **FAILURES["claude"])[0]
    for event in ("subagent-start", "prompt", "stop", "session-end"):
        run(event, prompt=RULE)
    for event in ("pre-tool", "post-tool"):
        answer, imported = run(event, "git status")
        assert (answer, imported & {"json", "re", "pathlib", "typing", "site"}) == ("", set())
    assert run("pre-tool", "yarn", tmp_path / "uninstalled.py")[0] == ""


def test_the_plugins_command_finds_the_same_home_without_the_usual_start(exported, monkeypatch):
    call = {"session_id": "s", "cwd": SHOP, "tool_name": "Bash", "tool_input": {"command": "yarn"}}
    command = [sys.executable, "-X", "importtime", "-m", "rowen", "hook", "pre-tool"]
    done = subprocess.run(command, input=json.dumps(call), capture_output=True, text=True)
    assert ("Use pnpm." in done.stdout, "rowen.cli" in done.stderr) == (True, False)

    monkeypatch.delenv("ROWEN_HOME")
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    assert quick.usual_home() == (str(Home().path) if sys.platform != "win32" else None)
    monkeypatch.setenv("XDG_DATA_HOME", "/srv/data")
    assert quick.usual_home() == (str(Home().path) if sys.platform == "linux" else None)


@pytest.mark.parametrize("first_line", ["#!{python}", "#!{python} -E", "#!/bin/sh", None])
def test_the_plugins_script_skips_only_a_launcher_that_it_knows(exported, tmp_path, first_line):
    if first_line:
        launcher = tmp_path / "rowen"
        launcher.write_text(f'{first_line.format(python=sys.executable)}\necho "launched $*"\n')
        launcher.chmod(0o755)
    call = {"session_id": "s", "cwd": SHOP, "tool_name": "Bash", "tool_input": {"command": "yarn"}}
    done = subprocess.run(
        ["/bin/sh", Path(__file__).parents[2] / "plugins/rowen/hooks/pre-tool.sh"],
        input=json.dumps(call),
        env=os.environ | {"PATH": f"{tmp_path}:/usr/bin:/bin" if first_line else str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    if first_line and "python" in first_line:
        assert "Use pnpm." in done.stdout
    else:
        assert done.stdout == ("launched hook pre-tool\n" if first_line else "")
