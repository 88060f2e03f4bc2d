"""A fix is told when its own error comes again, and at no other time."""

import json
import random

import pytest
from msgspec.structs import asdict

from rowen.feed.hints import error_shape, hint_for, is_same_call
from rowen.findings.hints import choose_hints
from rowen.findings.written_rules import WrittenRules
from rowen.home import Home
from rowen.schemas.views import Mending, OpenFinding
from tests.support.lineages import detected
from tests.support.transcripts import Transcript
from tests.tasks.harvest.test_fixes import FIXES, NO_CARGO, NO_PYTHON, NO_YAML, session

PYTHON = ("python seed.py", NO_PYTHON, "python3 seed.py")
MODULE = ("python seed.py", NO_YAML, "PYTHONPATH=src python seed.py")
CARGO = ("cargo build", NO_CARGO, "cd /srv/shop/engine && cargo build")
GREP = ("grep -P a f", "grep: invalid option -- P", "grep -E a f")
NO_MATCH = "(eval):1: no matches found: --include="
GLOB = ("grep -r a --include=*.go", f"{NO_MATCH}*.go", "grep -r a --include='*.go'")
FIELD = ("gh pr view --json id,ci", 'Unknown JSON field: "ci"', "gh pr view --json id")
USAGE = "usage: az vm list [-h]\nerror: required: --subscription"
OPTION = ("az vm list", USAGE, "az vm list --subscription main")


def hinter(tmp_path, *transcripts):
    """What a project with these sessions is told after a call."""
    mendings = [
        Mending("shop", one.failed_program, one.failed_words, one.sign_of_fix, one.quote, fix)
        for transcript in transcripts
        for one in detected(transcript, "friction")
        if one.failed_program is not None and (fix := one.wording.how_to_apply)
    ]
    finding = OpenFinding("f1", "shop", "friction", "", "", "automatic", "", 1, None, True, 0)
    hints = choose_hints(finding, mendings, WrittenRules(()))
    home = Home(tmp_path / "home")
    home.feed.mkdir(parents=True)
    home.hints.write_text(json.dumps({"shop": list(map(asdict, hints))}))
    return lambda command, output, project="shop": hint_for(home, project, command, output)


@pytest.mark.parametrize(("failed", "error", "worked", "line"), FIXES)
def test_every_kind_of_fix_is_a_hint_in_its_own_project(tmp_path, failed, error, worked, line):
    hint = hinter(tmp_path, session(tmp_path, failed, error, worked))
    assert hint(failed, error) == ("f1", line)
    assert hint(failed, "All is well.") is None
    assert hint(failed, error, "blog") is None


@pytest.mark.parametrize(
    ("mended", "command", "output"),
    [
        (PYTHON, "cd a && A=1 python b.py", "Exit code 127\n/bin/bash: line 12: " + NO_PYTHON[6:]),
        (PYTHON, "python -V", "Output: zsh:1: command not found: python\r\nExit Code: 127"),
        (PYTHON, "bash -lc 'python b.py'", "sh: 1: python: not found"),
        (PYTHON, "ls; python b.py | tail", "a.py\n" * 50_000 + NO_PYTHON),
        (MODULE, "python b.py", f"Traceback:\n\x1b[31m{NO_YAML}\x1b[0m"),
        (CARGO, "cargo build -q", NO_CARGO.replace("/srv/shop", "/tmp/tree-81")),
        (GLOB, "grep -rn b . --include=*.ts", f"{NO_MATCH}*.ts"),
        (FIELD, "gh pr view 7 --json ci,url", 'Unknown JSON field: "ci"\nAvailable fields:'),
    ],
    ids=range(8),
)
def test_the_same_error_is_known_in_other_words(tmp_path, mended, command, output):
    assert hinter(tmp_path, session(tmp_path, *mended))(command, output)


@pytest.mark.parametrize(
    ("mended", "command", "output"),
    [
        (PYTHON, "python a.py | jq .", "bash: jq: command not found"),
        (PYTHON, "grep python build.log", NO_PYTHON),
        (PYTHON, f"echo '{NO_PYTHON}'", NO_PYTHON),
        (PYTHON, "python3 show_log.py", NO_PYTHON),
        (MODULE, "python b.py", "ModuleNotFoundError: No module named 'numpy'"),
        (MODULE, "PYTHONPATH=src python b.py", NO_YAML),
        (MODULE, "python b.py", f"notes.md:3:{NO_YAML}"),
        (CARGO, "cargo test", NO_CARGO),
        (GREP, "grep invalid build.log", "grep: invalid option -- P"),
        (GLOB, "grep a src/*.ts", "(eval):1: no matches found: src/*.ts"),
        (FIELD, "gh pr view --json id,due", 'Unknown JSON field: "due"'),
        (OPTION, "az vm list", USAGE.replace("subscription", "group")),
    ],
)
def test_another_error_or_a_mention_gets_no_hint(tmp_path, mended, command, output):
    hint = hinter(tmp_path, session(tmp_path, *mended))
    assert hint(*mended[:2])
    assert hint(command, output) is None


def test_an_error_that_was_mended_in_two_ways_gets_no_hint(tmp_path):
    other = session(tmp_path, *CARGO[:2], "cd tools && cargo build", name="s2")
    assert hinter(tmp_path, session(tmp_path, *CARGO), other)(*CARGO[:2]) is None


def test_a_skill_is_hinted_by_its_name(tmp_path):
    transcript = Transcript(tmp_path).call("Skill", {"skill": "tidy"}, "Unknown skill: tidy", True)
    hint = hinter(tmp_path, transcript.call("Skill", {"skill": "house:tidy"}).reply("Done."))
    assert hint("tidy", "<tool_use_error>Unknown skill: tidy</tool_use_error>")
    assert hint("grep tidy log", "Unknown skill: tidy") is None


def test_a_program_that_is_only_an_argument_is_never_the_call():
    chance = random.Random(1)
    pieces = ["python", " ", "-c", "a=1", "/", "*", "[", "--x=", "==", "9", ": "]
    for _ in range(2000):
        text = "".join(chance.choices(pieces, k=10))
        assert not is_same_call(f"echo {text}", "python", [], "")
        assert error_shape(f"bash: line 3: {text}x") == error_shape(f"(eval):1: {text}x\r")


def test_one_mended_session_gives_a_hint_and_no_line_at_the_start(rowen, query, home, tmp_path):
    session(tmp_path, *PYTHON)
    rowen("harvest", tmp_path)
    [(finding_id, project, moment, text)] = query("SELECT * EXCLUDE rank FROM advice")
    assert moment == "error"
    assert hint_for(home, project, "python b.py", NO_PYTHON) == (finding_id, text)
    assert json.loads(home.advice.read_text()) == {project: {}}
    assert query("FROM active_issues") == []
    shown = rowen("active", "--project", project).out
    assert "After an error" in shown
    assert "not told" not in shown

    rowen("promote", finding_id)
    assert query("SELECT moment FROM advice") == [("start",), ("error",)]
    assert rowen("close", finding_id, "--reason", "Installed.").code == 0
    assert hint_for(home, project, "python b.py", NO_PYTHON) is None
