"""The vendor's real CLI, pointed at a loopback stand-in for its API."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from rowen.models.programs import exit_with_parent
from rowen.models.request import (
    LimitReached,
    ModelUnavailable,
    NoAnswer,
    RequestFailed,
    RequestTooLong,
)
from tests.support.asking import Verdict, ask, wait_until
from tests.support.model import CutOff, Refusal

pytestmark = pytest.mark.skipif(not shutil.which("claude"), reason="Claude Code is not on PATH")
SPEC = "claude-cli:haiku"
YES = {"word": "yes"}


def running_clis(parent):
    return [child for child in parent.children(recursive=True) if "--safe-mode" in command(child)]


def command(process):
    """Empty once the process has ended."""
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def test_a_reply_comes_back_typed_and_priced(anthropic, query):
    anthropic.script = lambda asked: YES
    assert ask(SPEC, "/compact is how this text starts. 你好") == [Verdict(word="yes")]
    [asked] = anthropic.requests
    assert "Answer with one word." in asked.instructions
    assert "/compact is how this text starts. 你好" in asked.text
    assert "haiku" in asked.body["model"]
    assert not {"Bash", "Read", "Edit", "WebFetch"} & set(asked.tools)
    assert query("SELECT input_tokens > 0, cost_usd > 0 FROM model_calls") == [(True, True)]


def test_prose_fails_and_its_tokens_are_in_the_ledger(anthropic, query):
    anthropic.script = lambda asked: "I would rather chat."
    [error] = ask(SPEC, "Is it so?")
    assert type(error) is RequestFailed
    assert query("SELECT output_tokens > 0, error FROM model_calls") == [(True, str(error))]


def test_a_passing_429_is_waited_out(anthropic):
    replies = iter([Refusal(429, headers={"Retry-After": 1}), YES])
    anthropic.script = lambda asked: next(replies)
    assert ask(SPEC, "Is it so?") == [Verdict(word="yes")]


def test_a_lasting_429_stops_the_run_and_says_when_it_resets(anthropic):
    message = "You've hit your session limit · resets 3:45pm"
    anthropic.script = lambda asked: Refusal(429, message, headers={"Retry-After": 3600})
    errors = ask(SPEC, "One?", "Two?", concurrency=1)
    assert [type(error) for error in errors] == [LimitReached] * 2
    assert "resets 3:45pm" in str(errors[0])
    assert not any("Two?" in asked.text for asked in anthropic.requests)


@pytest.mark.parametrize(
    ("reply", "failure"),
    [
        (Refusal(400, "prompt is too long: 300000 tokens > 200000 maximum"), RequestTooLong),
        (CutOff("The answer is"), RequestTooLong),
        (Refusal(404, "model: haiku"), ModelUnavailable),
        (Refusal(503, headers={"x-should-retry": "false"}), NoAnswer),
        ({"other": 1}, RequestFailed),
    ],
    ids=str,
)
def test_each_failure_has_its_kind(anthropic, reply, failure):
    anthropic.script = lambda asked: reply
    [error] = ask(SPEC, "Is it so?")
    assert type(error) is failure


def test_no_login_is_named(anthropic, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    [error] = ask(SPEC, "Is it so?")
    assert isinstance(error, ModelUnavailable)
    assert "login" in str(error)


def test_no_program_is_named(monkeypatch, user_home):
    monkeypatch.setenv("PATH", str(user_home))
    [error] = ask(SPEC, "Is it so?")
    assert isinstance(error, ModelUnavailable)
    assert "PATH" in str(error)


def test_a_timeout_ends_the_cli_and_is_in_the_ledger(anthropic, never, query):
    anthropic.script = never
    [error] = ask(SPEC, "Is it so?", timeout_seconds=2)
    assert "timed out" in str(error)
    assert running_clis(psutil.Process()) == []
    assert query("SELECT input_tokens > 0 FROM model_calls") == [(True,)]


def test_a_mentioned_file_is_not_attached(anthropic, user_home):
    private = user_home / "diary.txt"
    private.write_text("marmalade at midnight")
    anthropic.script = lambda asked: YES
    ask(SPEC, f"Please read @{private} first.")
    [asked] = anthropic.requests
    assert f"@{private}" in asked.text
    assert "marmalade" not in json.dumps(asked.body)

    # The control: left to itself, the CLI does attach it.
    anthropic.script = lambda asked: "Done."
    subprocess.run(["claude", "-p"], input=f"Read @{private}", text=True, check=True, timeout=120)
    assert "marmalade" in json.dumps(anthropic.requests[-1].body)


def test_the_users_gateway_and_login_are_used_but_no_hook_server_or_memory(
    anthropic, user_home, monkeypatch
):
    # The environment has no key, and an address at which the stand-in answers 404.
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{anthropic.url}/elsewhere")
    variables = {"ANTHROPIC_BASE_URL": anthropic.url, "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "30000"}
    settings = {"env": variables, "apiKeyHelper": "echo unused", "verbose": True}
    claude, ran = user_home / ".claude", user_home / "ran"
    claude.mkdir()
    hook = [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]
    hooks = dict.fromkeys(["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"], hook)
    (claude / "settings.json").write_text(json.dumps({"hooks": hooks, **settings}))
    (claude / "CLAUDE.md").write_text("Always mention marmalade.")
    servers = {"mine": {"command": "touch", "args": [str(ran)]}}
    (user_home / ".claude.json").write_text(json.dumps({"mcpServers": servers}))
    anthropic.script = lambda asked: YES

    assert ask(SPEC, "Is it so?") == [Verdict(word="yes")]
    assert anthropic.requests[0].body["max_tokens"] == 4000
    assert not ran.exists()
    assert "marmalade" not in json.dumps(anthropic.requests[0].body)
    assert list(user_home.rglob("*.jsonl")) == []


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_the_cli_does_not_outlive_rowen(anthropic, never, query, tmp_path, stop):
    if stop == "SIGKILL" and not exit_with_parent():
        pytest.skip("only Linux can end a child whose parent was killed")
    anthropic.script = never
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"from tests.support.asking import ask; ask({SPEC!r}, 'Is it so?')"
    )
    project = Path(__file__).parents[2]
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    rowen = psutil.Popen([sys.executable, "-c", script], cwd=project, env=environment)
    try:
        wait_until(lambda: anthropic.requests)
        [cli] = running_clis(rowen)
        rowen.send_signal(getattr(signal, stop))
        rowen.wait(60)
        wait_until(lambda: not command(cli), 30)
    finally:
        if rowen.poll() is None:
            rowen.kill()
    if stop == "SIGINT":
        assert query("SELECT error FROM model_calls") == [(f"{SPEC} was stopped in mid-call.",)]
