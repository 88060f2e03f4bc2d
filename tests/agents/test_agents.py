import shutil

import pytest

from rowen.agents.hooks_file import OWN_COMMAND
from rowen.agents.registry import reader_for
from rowen.agents.signs import runs_rowen
from tests.support.other_agents import Chat, Rollout
from tests.support.reading import events_of, texts
from tests.support.transcripts import Transcript

MISSING = "bash: pnpm: command not found"


def one_failure_in_each_agent(user_home):
    claude = Transcript(user_home / ".claude").prompt("Test it.")
    claude.shell("pnpm test", f"Exit code 127\n{MISSING}", is_error=True)
    codex = Rollout().prompt("Test it.").shell("pnpm test", MISSING, 127)
    gemini = Chat().message("user", "Test /srv/shop/cart.js")
    gemini.shell("pnpm test", f"Output: {MISSING}\nExit Code: 127\nProcess Group PGID: 9")
    return claude.path, codex.save(user_home / ".codex"), gemini.save_lines(user_home / ".gemini")


@pytest.mark.parametrize("name", ["export.jsonl", "Copy (2).JSONL", "rollout.jsonl"])
def test_a_renamed_transcript_is_told_by_its_content(busy_path, tmp_path, name):
    copy = shutil.copy(busy_path, tmp_path / name)
    assert reader_for(str(copy)) is reader_for(str(busy_path))
    assert texts(events_of(copy), "prompt") == texts(events_of(busy_path), "prompt")


@pytest.mark.parametrize(
    "name", ["journal.jsonl", "history.jsonl", "agent-a1.meta.json", "logs.json", "notes.md"]
)
def test_files_beside_transcripts_are_left_alone(tmp_path, name):
    (tmp_path / name).write_text('[{"sessionId": "s1", "message": "hello"}]')
    assert reader_for(str(tmp_path / name)) is None


def test_one_failure_reads_the_same_from_every_agent(user_home):
    for path in one_failure_in_each_agent(user_home):
        _, call, error = events_of(path)
        assert (call.action, call.text) == ("shell", "pnpm test")
        assert (error.text, error.call_id) == (f"Exit code 127\n{MISSING}", call.event_id)


def test_one_cause_seen_by_three_agents_is_one_finding(user_home, rowen, query):
    one_failure_in_each_agent(user_home)
    assert rowen("harvest").code == 0
    assert query("SELECT DISTINCT agent FROM events ORDER BY 1") == [
        ("claude",),
        ("codex",),
        ("gemini",),
    ]
    assert query("SELECT project, sessions FROM findings") == [("/srv/shop", 3)]


@pytest.mark.parametrize(
    ("variable", "name", "inside"),
    [
        ("CLAUDE_CONFIG_DIR", "s.jsonl", "projects"),
        ("CODEX_HOME", "rollout-2026-03-02.jsonl", "sessions"),
        ("GEMINI_CLI_HOME", "chats/session-1.json", ".gemini/tmp"),
    ],
)
def test_an_agents_variable_replaces_its_usual_folder(
    tmp_path, monkeypatch, variable, name, inside
):
    monkeypatch.setenv(variable, str(tmp_path))
    folders = reader_for(str(tmp_path / name)).folders()
    assert folders[0] == tmp_path / inside
    assert all(folder.is_relative_to(tmp_path) for folder in folders)


@pytest.mark.parametrize(("exists", "names"), [(True, ["a, b"]), (False, ["a", "b"])])
def test_a_comma_separates_folders_unless_the_whole_is_one(tmp_path, monkeypatch, exists, names):
    if exists:
        (tmp_path / "a, b").mkdir()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "a, b"))
    folders = reader_for(str(tmp_path / "s.jsonl")).folders()
    assert [folder.parent.name for folder in folders] == names


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00+05:00", "9999-12-31T23:59:59Z"])
def test_a_record_from_an_end_of_the_calendar_takes_the_time_before_it(tmp_path, time):
    transcript = Transcript(tmp_path).prompt("One.").entry("user", "Two.", timestamp=time)
    first, second = events_of(transcript.path)
    assert second.occurred_at == first.occurred_at


@pytest.mark.parametrize("program", ["'/my tools/rowen'", '"/my tools/rowen"', "'rowen'"])
def test_rowen_is_known_when_its_path_is_quoted(program):
    assert runs_rowen(f"{program} list")
    assert OWN_COMMAND.fullmatch(f"{program} hook session-start")
