import json
import subprocess
import sys

import pytest

from rowen.schemas.lessons import Backtest, HookReply, Signal
from rowen.tasks.lessons import hooks
from rowen.tasks.lessons.hooks import UnusableHook, build_hook
from tests.support.lessons import HOOK

LACKS = {
    "watch": "file-lacks",
    "files": ["*.sh"],
    "pattern": "^set -e",
    "example_path": "a.sh",
    "bad_example": "ls",
    "good_example": "set -e\nls",
}


def make_hook(advice="Mind it.", **changes):
    return build_hook(HookReply(**HOOK | changes), "mind", advice)


def tried(repo, hook, commit):
    return hooks.backtest(repo, hook, Signal("commit", commit, "fix:", "", 1), commit)


def test_a_stub_advises_fails_open_and_treats_its_text_as_data(tmp_path):
    advice = "'''\"\"\"\nprint('ran') {{ 1 }} \\ é"
    script = tmp_path / "hook.py"
    script.write_text(make_hook(advice).script)

    def answer(payload):
        done = subprocess.run([sys.executable, script], input=payload.encode(), capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout and json.loads(done.stdout)

    def edit(name):
        edits = {"file_path": str(tmp_path / name), "edits": [{"new_string": "shell=True"}]}
        return json.dumps({"cwd": str(tmp_path), "tool_input": edits})

    assert answer(edit("src/a/b.py")) == {
        "hookSpecificOutput": {"hookEventName": "PreToolUse", "additionalContext": advice}
    }
    assert not any(map(answer, [edit("docs/b.py"), edit("../b.py"), "not json", "[]"]))


@pytest.mark.parametrize("watch", ["command", "command-if-present", "command-if-absent"])
def test_command_hooks_pass_their_smoke_tests(watch):
    hook = make_hook(watch=watch)
    assert (hook.event, hook.matcher) == ("PreToolUse", "Bash")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"pattern": "(open"}, "not a valid"),
        ({"pattern": ""}, "empty"),
        ({"pattern": "run"}, "smoke test"),
        ({"pattern": "/home/someone/x"}, "home folder"),
        ({"example_path": "../outside.py"}, "inside the project"),
        ({"files": [":(exclude)a"]}, "inside the project"),
    ],
)
def test_a_bad_hook_is_refused_with_the_reason(changes, reason):
    with pytest.raises(UnusableHook, match=reason):
        make_hook(**changes)


def test_a_pattern_that_misses_the_fault_is_reported(checkout, repo):
    checkout.commit("Add", {"src/a.py": "system(line)\n", "docs/a.py": "shell=True\n"})
    fix = checkout.commit("fix: it", {"src/a.py": "run(line, shell=True)\n"})
    assert tried(repo, make_hook(), fix) == Backtest(False, True, 0, 2)


def test_a_file_state_hook_is_tried_on_whole_files(checkout, repo):
    checkout.commit("Add", {"a.sh": "ls\n", "b.sh": "set -e\n" + "ls\n" * 20})
    checkout.commit("Extend", {"b.sh": "set -e\n" + "ls\n" * 21})
    checkout.commit("Add another", {"c.sh": "pwd\n"})
    fix = checkout.commit("fix: stop on errors", {"a.sh": "set -e\nls\n"})
    hook = make_hook(**LACKS)
    assert (hook.event, tried(repo, hook, fix)) == ("PostToolUse", Backtest(True, False, 1, 4))


def test_a_runaway_pattern_is_stopped(checkout, repo, monkeypatch):
    checkout.commit("Add", {"src/a.py": "a" * 60 + "!\n"})
    fix = checkout.commit("fix: it", {"src/a.py": "b\n"})
    hook = make_hook(pattern="^(a+)+$", bad_example="aa")
    monkeypatch.setattr(hooks, "TIME_LIMIT_SECONDS", 0.5)
    with pytest.raises(UnusableHook, match="did not finish"):
        tried(repo, hook, fix)
