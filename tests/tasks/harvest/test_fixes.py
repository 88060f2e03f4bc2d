"""A tool error is told with the fix that then worked, or not at all."""

import random

import pytest

from rowen.findings.grouping import best_worded
from rowen.tasks.harvest.detectors.steps import read_steps
from tests.support.lineages import detected
from tests.support.transcripts import Transcript

NO_PYTHON = "bash: python: command not found"
NO_YAML = "ModuleNotFoundError: No module named 'yaml'"
NO_CARGO = "error: could not find `Cargo.toml` in `/srv/shop`"
NO_BRIEF = "fatal: unrecognized argument: --brief"
NO_TASK = 'npm error Missing script: "typecheck"'


def session(folder, failed, error, *later, name="s1"):
    transcript = Transcript(folder, name).shell(failed, f"Exit code 1\n{error}", True)
    for command in later:
        transcript.shell(command)
    return transcript.reply("Done.")


def told(*sessions):
    wording = best_worded([one for each in sessions for one in detected(each, "friction")]).wording
    return wording.how_to_apply if wording.instructive else None


# fmt: off
FIXES = [
    ("rtk bun run test", "error: unrecognized subcommand 'bun'", "bun run test 2>&1 | tail",
     "Run `bun` directly, without `rtk` in front."),
    ("rtk bun run test", "bash: rtk: command not found", "bun run test",
     "Run commands without `rtk` in front, since it is not on the PATH."),
    ("python seed.py", NO_PYTHON, "python3 seed.py",
     "Run `python3` instead of `python`, which is not on the PATH."),
    ("python seed.py", NO_PYTHON, "/home/ada/env/bin/python seed.py",
     "Run `~/env/bin/python` instead of `python`, which is not on the PATH."),
    ("python seed.py", NO_YAML, "uv run python seed.py",
     "Run `uv run python` instead of plain `python`."),
    ("python seed.py", NO_YAML, "PYTHONPATH=src python seed.py",
     "Set `PYTHONPATH=src` when you run `python`."),
    ("python seed.py", NO_YAML, ". env/bin/activate && python seed.py",
     "Run `. env/bin/activate` before `python`, in the same command."),
    ("cargo build", NO_CARGO, "cd /srv/shop/engine && cargo build",
     "Run `cargo build` from the project's `engine` folder."),
    ("git log --brief", NO_BRIEF, "git log",
     "Run `git log` without `--brief`, which it does not take."),
    ("grep -P a f", "grep: invalid option -- P", "grep -E a f",
     "Pass `-E` to `grep` instead of `-P`, which it does not take."),
    ("sed -i s/a/b/ f", 'sed: 1: "f": invalid command code f', "sed -i '' s/a/b/ f",
     "Write `sed -i ''` to edit in place, since this `sed` needs the argument."),
    ("az vm list", "error: required: --subscription", "az vm list --subscription main",
     "Pass `--subscription` when you run `az vm list`."),
    ("npm run typecheck", NO_TASK, "npm run type-check",
     "Run `npm run type-check` instead of `npm run typecheck`, which does not exist."),
    ("gh pr view --json id,ci", 'Unknown JSON field: "ci"', "gh pr view --json id",
     "Leave `ci` out of `gh pr view --json`, which has no such field."),
    ("find . -name *.rs", "zsh: no matches found: *.rs", "find . -name '*.rs'",
     "Quote an argument whose *, ? or [ the shell should not expand, as in the pattern after "
     "`find -name`."),
]
NO_FIXES = {
    "other work": ("python seed.py", NO_PYTHON, "git status"),
    "a probe": ("python seed.py", NO_PYTHON, "which python"),
    "help": ("git log --brief", NO_BRIEF, "git log --help"),
    "the next task": ("npm run typecheck", NO_TASK, "npm run build"),
    "another package manager": ("pnpm test", "bash: pnpm: command not found", "npm test"),
    "an installation": ("python a.py", NO_YAML, "pip install pyyaml", "python3 a.py"),
    "a hidden result": ("python a.py", NO_YAML, "python3 a.py || true"),
    "a temporary path": ("python a.py", NO_PYTHON, "/tmp/env/bin/python a.py"),
    "it works too": ("python a.py", NO_PYTHON, "python3 a.py", "python b.py"),
    "sudo": ("python a.py", NO_PYTHON, "sudo python a.py"),
    "force": ("git branch x", "fatal: cannot do that without --force", "git branch x --force"),
    "a dry run": ("git gc --dry-run", "error: unknown option `dry-run'", "git gc"),
    "a hook": ("git commit", "PreToolUse: blocked", "git commit --no-verify"),
    "a sandbox": ("firejail make", "bash: firejail: command not found", "make"),
    "a safeguard": ("ship", "error: refused, unless SURE is set", "SURE=1 ship"),
    "a secret": ("ship", "error: API_TOKEN is required", "API_TOKEN=abc ship"),
    "a sign-in": ("gh auth status", "You are not logged in", "gh pr list"),
}
# fmt: on


@pytest.mark.parametrize(("failed", "error", "worked", "line"), FIXES)
def test_the_line_is_the_difference(tmp_path, failed, error, worked, line):
    assert told(session(tmp_path, failed, error, worked)) == line


@pytest.mark.parametrize("name", NO_FIXES)
def test_nothing_else_is_told(tmp_path, name):
    assert told(session(tmp_path, *NO_FIXES[name])) is None


def test_a_wrapper_is_blamed_before_any_fix_is_seen(tmp_path):
    failed = session(tmp_path, "rtk bun run test", "error: unrecognized subcommand 'bun'")
    assert detected(failed, "friction")[0].wording.title.startswith("`rtk` ")


def test_a_call_with_no_result_yet_is_no_fix(tmp_path):
    assert told(session(tmp_path, "python a.py", NO_PYTHON).shell("python3 a.py")) is None


def test_a_skill_is_told_by_the_name_that_worked(tmp_path):
    transcript = Transcript(tmp_path).call("Skill", {"skill": "tidy"}, "Unknown skill: tidy", True)
    transcript.call("Skill", {"skill": "house:tidy"}).reply("Done.")
    assert told(transcript) == "Call `house:tidy` by that full name, not as `tidy`."


def test_a_retry_loop_is_not_told(tmp_path):
    transcript = Transcript(tmp_path)
    for _ in range(3):
        transcript.shell("make test", "Exit code 2\n--- FAIL: TestCart", True)
    assert told(transcript) is None


def test_later_sessions_bring_the_fix_and_then_silence_it(rowen, query, tmp_path):
    def advice_after(name, *later):
        session(tmp_path, "python a.py", NO_PYTHON, *later, name=name)
        rowen("harvest", tmp_path)
        return query("SELECT moment, text FROM advice")

    session(tmp_path, "python a.py", NO_PYTHON)
    assert advice_after("s2") == []
    assert advice_after("s3", "python3 a.py") == [("error", FIXES[2][-1])]
    assert advice_after("s4", "python b.py") == []


def test_any_text_reads_as_named_steps():
    chance = random.Random(1)
    pieces = [*"'\"\\;|&()<>#\n ", "cd ", "A=1 ", "uv run ", "npx ", "git ", "-C ", "2>&1"]
    for _ in range(2000):
        for step in read_steps("".join(chance.choices(pieces, k=12))):
            assert isinstance(step.name, str)


@pytest.mark.parametrize(
    ("failed", "error", "later"),
    [
        ("timeout 9 make serve", "bash: timeout: command not found", "make serve"),
        ("head a.py | cat -A", "cat: illegal option -- A", "cat >> notes.md"),
        ("cat -A a.py", "cat: illegal option -- A", "cat -v -e -t a.py"),
    ],
    ids=["a time limit", "another job", "other options in its place"],
)
def test_a_removal_that_is_not_the_whole_fix_is_not_told(tmp_path, failed, error, later):
    assert told(session(tmp_path, failed, error, later)) is None


def test_sessions_that_disagree_on_a_replacement_tell_none(tmp_path):
    ways = {"s1": "python3 seed.py", "s2": "uv run python seed.py"}
    sessions = [session(tmp_path, "python seed.py", NO_PYTHON, ways[s], name=s) for s in ways]
    assert told(*sessions) is None
