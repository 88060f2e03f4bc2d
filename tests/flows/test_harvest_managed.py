"""`rowen harvest --managed`, on the goal harness's files."""

import json
import time

import pytest

from rowen.errors import RowenError
from tests.support.harness import Workspace
from tests.support.harvesting import files_of, noticing, script
from tests.support.model import Refusal
from tests.support.transcripts import Transcript


@pytest.fixture
def workspace(user_home):
    return Workspace(user_home)


@pytest.fixture
def harvest(rowen, workspace):
    return lambda *more: rowen("harvest", "--managed", "--project", workspace.repo, *more)


@pytest.mark.parametrize(
    "value", ["${CLAUDE_PROJECT_DIR}/shop", "[shell command execution disabled by policy]"]
)
@pytest.mark.parametrize("flag", ["--project", "--home", "--session-id"])
def test_an_unresolved_value_stops_everything(harvest, workspace, user_home, flag, value):
    workspace.session("s1")
    before = files_of(user_home)
    result = harvest(flag, value)
    assert (result.code, "was not expanded" in result.err) == (1, True)
    assert files_of(user_home) == before


@pytest.mark.parametrize("source", ["--session-id", "CLAUDE_SESSION_ID", "CLAUDE_CODE_SESSION_ID"])
@pytest.mark.parametrize("mode", [["--managed"], []])
def test_a_marked_session_cannot_harvest(rowen, workspace, user_home, monkeypatch, source, mode):
    workspace.session("s1")
    monkeypatch.chdir(workspace.path / "moon-shot")
    if not source.startswith("--"):
        monkeypatch.setenv(source, "s1")
    before = files_of(user_home)
    result = rowen("harvest", *mode, *([source, "s1"] if source.startswith("--") else []))
    assert (result.code, "managed goal session" in result.err) == (1, True)
    assert files_of(user_home) == before


def test_an_unmarked_session_and_no_session_are_clear(harvest, workspace, monkeypatch):
    workspace.session("s1")
    assert harvest().code == 0
    monkeypatch.setenv("CLAUDE_SESSION_ID", "s1")
    assert harvest("--session-id", "other").code == 0


def test_without_a_workspace_it_fails_closed(harvest, workspace, user_home):
    workspace.session("s1")
    (workspace.path / ".mcp.json").unlink()
    before = files_of(user_home)
    result = harvest()
    assert (result.code, "no workspace" in result.err) == (1, True)
    assert files_of(user_home) == before


def test_the_repo_is_found_from_the_workspace_or_a_subfolder(rowen, query, workspace, monkeypatch):
    (workspace.repo / "src").mkdir()
    for number, folder in enumerate([workspace.path, workspace.repo / "src"], 1):
        workspace.session(f"s{number}")
        monkeypatch.chdir(folder)
        assert rowen("harvest", "--managed").code == 0
        assert len(query("FROM sessions")) == number


def test_only_this_repos_marked_sessions_are_read_with_their_subagents(harvest, query, workspace):
    parent = workspace.session("s1")
    workspace.session("theirs", repo="moon-shot")
    Transcript(workspace.claude, "unmarked", str(workspace.repo)).prompt("Hello.")
    places = {"new": parent.path.with_suffix("") / "subagents", "old": parent.path.parent}
    for name, folder in places.items():
        child = Transcript(workspace.claude / "draft", name, str(workspace.repo))
        child.session_id = "s1"
        call = [{"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "ls"}}]
        child.entry("assistant", call, isSidechain=True, agentId=name, uuid=name)
        folder.mkdir(parents=True, exist_ok=True)
        child.path.rename(folder / f"agent-{name}.jsonl")
    assert harvest().code == 0
    assert query("SELECT session_id, subagent_id FROM events ORDER BY 2") == [
        ("s1", "new"),
        ("s1", "old"),
        ("s1", None),
    ]


def test_occurrences_carry_their_goal_and_an_old_marker_is_fine(harvest, query, workspace):
    goal = workspace.repo / "docs/dev-loops/cart/goal_prompt_20260302T100000.md"
    goal.parent.mkdir(parents=True)
    goal.write_text("Ship the cart.")
    workspace.session("s1").missing_program("pnpm")
    workspace.session("s2", 3, goal_id=None, jsonl_path=None).missing_program("pnpm")
    assert harvest().code == 0
    assert query("SELECT session_id, goal_id, goal_prompt FROM occurrences ORDER BY 1") == [
        ("s1", "20260302T100000", "docs/dev-loops/cart/goal_prompt_20260302T100000.md"),
        ("s2", None, None),
    ]


def test_a_session_armed_again_keeps_its_earlier_goal(harvest, query, workspace):
    session = workspace.session("s1").missing_program("pnpm")
    workspace.session("s2").missing_program("pnpm")
    harvest()
    workspace.mark("s1", goal_id="20260305T090000", jsonl_path=str(session.path))
    session.prompt("Now the next goal.").missing_program("pnpm")
    harvest()
    assert query(
        "SELECT goal_id FROM occurrences WHERE session_id = 's1' ORDER BY occurred_at"
    ) == [("20260302T100000",), ("20260305T090000",)]


def test_dead_markers_go_with_their_watermarks(harvest, workspace):
    workspace.mark("dead", jsonl_path="/gone/dead.jsonl")
    workspace.mark("just-armed", jsonl_path="/gone/new.jsonl", armed_ts=int(time.time()))
    workspace.mark("no-path")
    workspace.marker("broken").write_text("{")
    for name in ("dead", "orphan"):
        workspace.set_watermark(name, 10)
    result = harvest()
    assert (result.code, "1 dead marker" in result.out) == (0, True)
    assert "broken.json" in result.err
    left = {path.stem for path in workspace.state.glob("*/*.json")}
    assert left == {"just-armed", "no-path", "broken", "orphan"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_marker_saved_on_windows_is_read(harvest, query, workspace, encoding):
    workspace.session("s1")
    marker = workspace.marker("s1")
    text = json.dumps(json.loads(marker.read_text()), indent=2)
    marker.write_text(text, encoding=encoding, newline="\r\n")
    assert harvest().err == ""
    assert query("SELECT goal_id FROM sessions") == [("20260302T100000",)]


def test_the_harness_files_are_written(harvest, rowen, workspace, tmp_path):
    for name in ("a", "b"):
        Transcript(tmp_path, name, "/srv/blog").missing_program("jq")
    rowen("harvest", tmp_path)
    sessions = [workspace.session(name).missing_program("pnpm") for name in ("s1", "s2")]
    assert harvest("--cadence-hours", 6).code == 0
    [issue] = workspace.read("active_issues.json")["issues"]
    assert ("pnpm" in issue["title"], issue["tally"], issue["kind"]) == (True, 2, "issue")
    assert workspace.offset("s1") == sessions[0].path.stat().st_size
    first = workspace.read("harvest_state.json")
    harvest()
    second = workspace.read("harvest_state.json")
    assert second["last_run_ts"] > first["last_run_ts"]
    assert second["cadence_hours"] == 6


def test_the_harnesss_watermark_is_honoured(harvest, query, workspace):
    session = workspace.session("s1").missing_program("pnpm")
    workspace.set_watermark("s1", session.path.stat().st_size)
    session.missing_program("jq")
    harvest()
    [(quote,)] = query("SELECT quote FROM candidates")
    assert "jq" in quote


def test_a_watermark_that_no_file_could_reach_reads_as_none(harvest, workspace):
    offsets = {"s1": float("inf"), "s2": 1e300, "s3": 10**400}
    sessions = {name: workspace.session(name) for name in offsets}
    for name, offset in offsets.items():
        workspace.set_watermark(name, offset)
    assert harvest().code == 0
    for name, session in sessions.items():
        written = json.loads(workspace.watermark(name).read_text())
        assert written["byte_offset"] == session.path.stat().st_size


def test_a_watermark_does_not_pass_a_failed_chunk(harvest, workspace, model):
    session = workspace.session("s1")
    model.script = script()
    harvest("--model", model.spec)
    done = session.path.stat().st_size
    session.prompt("More.").missing_program("pnpm")
    model.script = lambda asked: Refusal()
    assert harvest("--model", model.spec).code == 1
    assert workspace.offset("s1") == done


def test_each_blocked_question_is_taken_once(harvest, query, workspace):
    workspace.session("s1")
    workspace.ask("Keep the v1 route?")
    log = workspace.questions.read_bytes()
    assert "1 blocked question folded in, question log advanced" in harvest().out
    assert "0 blocked questions folded in, question log not advanced" in harvest().out
    assert query(
        "SELECT class, quote, goal_id FROM occurrences JOIN findings ON id = finding_id"
    ) == [("blocked-question", "Keep the v1 route? (Keep / Drop)", "20260302T100000")]
    assert (workspace.questions.read_bytes(), workspace.offset("bqlog")) == (log, len(log))


def test_a_question_appended_during_a_run_is_not_lost(harvest, query, workspace, model):
    def append_meanwhile(asked):
        workspace.ask("Rename the table?")
        return []

    workspace.session("s1")
    workspace.ask("Keep the v1 route?")
    first_line = workspace.questions.stat().st_size
    model.script = script(append_meanwhile)
    harvest("--model", model.spec)
    assert workspace.offset("bqlog") == first_line
    assert "1 blocked question folded in" in harvest().out
    assert len(query("FROM findings WHERE class = 'blocked-question'")) == 2


def test_the_question_log_is_not_advanced_before_the_commit(harvest, workspace, monkeypatch):
    def fail(*_):
        raise RowenError("The disk is full.")

    workspace.ask("Keep the v1 route?")
    monkeypatch.setattr("rowen.tasks.harvest.consolidate.group_by_cause", fail)
    assert harvest().code == 1
    assert not workspace.watermark("bqlog").exists()


def test_a_sibling_repos_name_drops_a_finding_but_not_inside_a_word(harvest, query, workspace):
    (workspace.path / "np" / ".git").mkdir(parents=True)
    for name in ("s1", "s2"):
        workspace.session(name).missing_program("moon_shot").missing_program("pnpm")
    assert "2 leak drops" in harvest().out
    [(title,)] = query("SELECT title FROM findings")
    assert "pnpm" in title
    assert not any(b"moon" in data for data in files_of(workspace.repo).values())


def test_no_home_path_is_written_into_the_repo(harvest, workspace, model, user_home):
    advice = f"Read {user_home}/notes.md and /Users/someone/plan.md first"
    workspace.session("s1").reply("Done.").prompt(advice)
    model.script = script(noticing(advice))
    assert harvest("--model", model.spec).code == 0
    assert "~/notes.md" in workspace.read("active_issues.json")["issues"][0]["how_to_apply"]
    written = files_of(workspace.repo)
    del written[workspace.marker("s1")]
    for path, data in written.items():
        assert str(user_home).encode() not in data and b"someone" not in data, path


def test_a_dry_run_previews_and_writes_nothing(harvest, workspace, user_home):
    workspace.session("s1")
    workspace.mark("dead", jsonl_path="/gone/dead.jsonl")
    workspace.ask("Keep the v1 route?")
    before = files_of(user_home)
    result = harvest("--dry-run")
    assert "1 dead marker" in result.out
    assert "1 blocked question" in result.out
    assert files_of(user_home) == before


def test_when_reaping_goes_wrong_it_warns_and_harvests(harvest, query, workspace):
    workspace.session("s1")
    (workspace.state / "harvest_pids.log").mkdir()
    result = harvest()
    assert (result.code, "Could not reap" in result.err) == (0, True)
    assert len(query("FROM events")) == 1
