"""`rowen doctor` names what is wrong, and changes nothing."""

import json
import os
import shutil
import sys
import time

import pytest

from rowen.home.cadence import stamp_file
from tests.support.feeding import add_finding
from tests.support.harvesting import files_of
from tests.support.publishing import publishing
from tests.support.transcripts import Transcript


@pytest.fixture
def doctor(rowen):
    def run(level, code=0):
        result = rowen("doctor", "--json")
        assert result.code == code, result
        return "\n".join(one["message"] for one in json.loads(result.out) if one["level"] == level)

    return run


def age(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


def test_a_new_user_is_told_what_to_do_and_nothing_is_made(doctor, user_home):
    warnings = doctor("warning")
    assert all(words in warnings for words in ("rowen harvest", "Found none in", "rowen init"))
    assert files_of(user_home) == {}


def test_a_working_set_up_has_no_warning(doctor, rowen, user_home, no_agents_on_path):
    Transcript(user_home / ".claude").prompt("Hello.")
    assert rowen("init", "--yes").code == rowen("harvest").code == 0
    assert doctor("warning") == ""
    assert "1 event" in doctor("ok")


def test_only_folders_that_hold_transcripts_are_said_to(doctor, user_home):
    Transcript(user_home / ".claude").prompt("Hello.")
    (user_home / ".codex/sessions").mkdir(parents=True)
    assert f"1 in {user_home.resolve() / '.claude/projects'};" in doctor("ok")


def test_an_old_transcript_is_at_risk_until_it_is_read(doctor, rowen, configure, user_home):
    for name, days in (("old", 25), ("new", 2)):
        age(Transcript(user_home / ".claude", name).prompt("Hello.").path, days)
    age(Transcript(user_home / ".claude", "private", "/srv/diary").prompt("Hello.").path, 25)
    configure('[projects]\nexclude = ["/srv/diary"]')
    assert "1 unread transcript over" in doctor("warning")
    rowen("harvest")
    assert "unread" not in doctor("warning")


def test_an_overdue_harvest_shows_here_and_in_list(doctor, rowen, home, tmp_path):
    Transcript(tmp_path).prompt("Hello.")
    rowen("harvest", tmp_path, "--cadence-hours", 4)
    assert "overdue" not in doctor("warning")
    age(stamp_file(home), 1)
    assert "overdue" in doctor("warning")
    assert "overdue" in rowen("list").err


def test_the_suggested_command_joins_look_alike_projects(doctor, rowen, query, tmp_path):
    for number, folder in enumerate(("/srv/git-sync", "/opt/gitsync", "/srv/blog")):
        Transcript(tmp_path, f"s{number}", folder).prompt("Hello.")
    rowen("harvest", tmp_path)
    command = doctor("warning").partition("rowen join ")[2].splitlines()[0]
    rowen("join", *command.split())
    assert query("SELECT DISTINCT project FROM sessions ORDER BY 1") == [
        ("/opt/gitsync",),
        ("/srv/blog",),
    ]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ('[models]\nfast = "anthropic:claude-haiku-4-5"', "ANTHROPIC_API_KEY"),
        ('[models]\nfast = "openai-compatible:mine"', "OPENAI_BASE_URL"),
        ('[models]\nfast = "claude-cli:haiku"', "no `claude` on PATH"),
        ('[models]\nfast = "codex-cli:gpt-6-luna"', "no `codex` on PATH"),
        ("[models]\nbudjet_usd = 1", "budjet_usd"),
    ],
)
def test_a_model_or_config_that_cannot_work_is_one_problem(
    doctor, configure, monkeypatch, config, cause
):
    monkeypatch.setenv("PATH", "")
    configure(config)
    problems = doctor("problem", code=1)
    assert cause in problems
    assert "\n" not in problems


def test_a_model_is_checked_without_a_call(doctor, configure, model):
    configure(f'[models]\nfast = "{model.spec}"')
    assert "no known price" in doctor("warning")
    assert model.requests == []


def test_a_damaged_register_is_a_problem_and_is_left_alone(doctor, home):
    home.create()
    home.register.write_text("not a database")
    assert "is damaged" in doctor("problem", code=1)
    assert home.register.read_text() == "not a database"


def test_a_damaged_block_that_few_queries_read_is_a_problem(doctor, rowen, register):
    with register.commit() as db:
        db.execute(
            """INSERT INTO history SELECT '2026-03-01', 'f', 'person', 'closed', sha256(i::VARCHAR)
               FROM range(20000) t (i)"""
        )
    content = bytearray(register.path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    register.path.write_bytes(content)
    assert "is damaged" in doctor("problem", code=1)


@pytest.mark.parametrize(
    ("event", "command", "is_gone"),
    [
        ("SessionStart", "/gone/bin/python -P -m rowen hook session-start", True),
        ("SessionEnd", '"/gone/my tools/rowen" hook session-end', True),
        ("SessionStart", "TZ=UTC /gone/rowen hook session-start", True),
        ("SessionStart", f"TZ=UTC '{sys.executable}' -m rowen hook session-start", False),
        ("SessionStart", "$CLAUDE_PROJECT_DIR/.venv/bin/rowen hook session-start", False),
    ],
)
def test_a_hook_whose_program_is_gone_is_a_warning(doctor, user_home, event, command, is_gone):
    settings = user_home / ".claude" / "settings.json"
    settings.parent.mkdir()
    settings.write_text(json.dumps({"hooks": {event: [{"hooks": [{"command": command}]}]}}))
    assert ("which is gone" in doctor("warning")) == is_gone


def test_every_hook_is_run_and_leaves_no_record(doctor, rowen, home, register, no_agents_on_path):
    with publishing(register) as db:
        add_finding(db, "it")
    rowen("init", "--yes", "--no-mcp", "--agent", "gemini")
    assert "session-start, prompt, pre-tool, post-tool, stop, session-end ran" in doctor("ok")
    assert home.delivery_logs() == list(home.firings.glob("*")) == []
    home.advice.write_text("{")
    assert "session-start failed. rowen: the hook did nothing" in doctor("warning")


def test_missing_hooks_and_a_switch_are_named(doctor, user_home, no_agents_on_path):
    hook = {"command": f"'{sys.executable}' -m rowen hook session-start"}
    settings = {"disableAllHooks": True, "hooks": {"SessionStart": [{"hooks": [hook, hook]}]}}
    (user_home / ".claude").mkdir()
    (user_home / ".claude" / "settings.json").write_text(json.dumps(settings))
    warnings = doctor("warning")
    assert "no hook for subagent-start, prompt" in warnings
    assert "more than one hook for session-start" in warnings
    assert "because of disableAllHooks" in warnings


@pytest.mark.skipif(not shutil.which("codex"), reason="Codex CLI is not installed")
def test_codex_is_asked_whether_it_trusts_the_hooks(doctor, rowen):
    rowen("init", "--yes", "--no-mcp", "--agent", "codex")
    assert "Codex has not been told to trust session-start, subagent" in doctor("warning")
