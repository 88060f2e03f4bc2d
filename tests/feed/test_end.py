"""The session-end hook."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from rowen.feed import end
from rowen.home.locks import hold
from tests.support.transcripts import Transcript


def harvests_since(before):
    return [child for child in psutil.Process().children() if child not in before]


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_the_harvest_runs_on_after_the_hook_has_returned(hook, query, home, tmp_path, monkeypatch):
    # Only a fresh process shows that Prefect can be imported with these.
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "gone"))
    ended = Transcript(tmp_path, "ended").prompt("Build it.")
    Transcript(tmp_path, "crashed").prompt("Test it.")
    Transcript(tmp_path, "elsewhere", "/srv/blog").prompt("Post it.")
    before = psutil.Process().children()
    assert hook("session-end", session_id="ended", transcript_path=str(ended.path)) == (0, "", "")
    [harvest] = harvests_since(before)
    harvest.wait(300)
    assert query("SELECT session_id FROM sessions ORDER BY 1") == [("crashed",), ("ended",)]
    assert "Harvested 2 sessions" in (home.feed / "session-end.log").read_text()


@pytest.fixture
def harvests(monkeypatch):
    """The folders of each harvest that is asked for. One with a folder called `bad` fails."""
    asked = []

    def harvest(home, sources):
        asked.append(sorted(Path(source).name for source in sources))
        return "bad" not in asked[-1]

    monkeypatch.setattr(end, "_harvest", harvest)
    return asked


def end_in(home, folder):
    folder.mkdir(exist_ok=True)
    (folder / "s.jsonl").touch()
    end.leave_note(home, folder)


def test_ten_sessions_wait_for_a_harvest_under_way_and_share_the_next(home, tmp_path, harvests):
    with ThreadPoolExecutor(10) as pool, hold(home, "harvest", 0):
        for name in "0123456789":
            end_in(home, tmp_path / name)
            pool.submit(end.harvest_noted, home)
        assert harvests == []
    assert harvests == [list("0123456789")]


def test_a_failed_harvest_is_tried_again_only_when_another_session_ends(home, tmp_path, harvests):
    for name in ("bad", "good"):
        end_in(home, tmp_path / name)
    end.harvest_noted(home)
    end.harvest_noted(home)
    (tmp_path / "bad/s.jsonl").unlink()
    for name in ("later", "last"):
        end_in(home, tmp_path / name)
        end.harvest_noted(home)
    assert harvests == [["bad", "good"], ["good", "later"], ["last"]]


@pytest.mark.parametrize("case", ["managed", "managed, and has left its folder", "never wrote"])
def test_no_harvest_starts(hook, home, tmp_path, monkeypatch, case):
    repo = tmp_path / "repo"
    markers = repo / ".claude" / "dev-harness" / "managed"
    markers.mkdir(parents=True)
    session = Transcript(tmp_path, "goal").prompt("Reach the goal.")
    if case == "never wrote":
        session.path.unlink()
    else:
        (markers / "goal.json").write_text("{}")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(repo))
    cwd = tmp_path if "left" in case else repo
    before = psutil.Process().children()
    result = hook("session-end", session_id="goal", transcript_path=str(session.path), cwd=str(cwd))
    assert (result, harvests_since(before), home.path.exists()) == ((0, "", ""), [], False)
