"""`rowen demo`: the sample must tell its story through the real pipeline."""

import json
import tempfile
from datetime import datetime
from pathlib import Path

from rowen import clock
from rowen.demo.sample import load_sample
from rowen.home import Home
from rowen.register.store import Register


def test_demo_shows_the_story_and_leaves_nothing(rowen, home, tmp_path, monkeypatch):
    monkeypatch.setenv("ROWEN_MODEL", "no-such:model")
    monkeypatch.setenv("ROWEN_BUDGET", "lots")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    result = rowen("demo")

    assert result.code == 0, result.err
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    excerpt = readme.split("```text\n")[1].split("```")[0]
    assert set(excerpt.splitlines()) - set(result.out.splitlines()) == set()
    assert "re-opened" in result.out
    assert "needs a check" in result.out
    told = result.out.split("IS TOLD")[1].split("DID TELLING")[0]
    assert "Run `python3` instead of `python`" in told
    assert "- Update the changelog." in told
    assert "pnpm" not in told
    assert not home.path.exists()
    assert not list(tmp_path.glob("rowen-demo-*"))


def test_kept_home_holds_every_part_of_the_story_in_any_year(rowen, tmp_path):
    kept = tmp_path / "kept home"
    with clock.stopped_at(datetime(2041, 2, 28, 23, 59)):
        result = rowen("demo", "--keep", kept, "--json")

    findings = {finding["cause"]: finding for finding in json.loads(result.out)}
    assert findings["missing-program:python"]["effect"]["verdict"] == "stopped"
    by_advice = {finding["how_to_apply"]: finding for finding in findings.values()}
    assert by_advice["Always run ruff before you say it's done."]["effect"]["needs_check"]
    ask = by_advice["Update the changelog."]
    assert (ask["class"], ask["effect"]["verdict"]) == ("instruction", "stopped")
    assert ask["effect"]["first_told"] > ask["last_seen"]
    assert {finding["status"] for finding in findings.values()} == {"open", "closed", "misfiled"}
    assert "compact-delta" in {finding["class"] for finding in findings.values()}
    with Register(Home(kept)).read() as db:
        reopened = db.sql("SELECT finding_id FROM history WHERE change = 'reopened'").fetchall()
        assert reopened == [(findings["service-not-running"]["id"],)]
        assert db.sql("SELECT count(DISTINCT subagent_id) FROM events").fetchall() == [(2,)]
        assert db.sql("FROM skipped_lines").fetchall() == []
    tasks = {f"{session.request}." for session in load_sample().sessions}
    assert not tasks & by_advice.keys()
    assert "pnpm" in rowen("--home", kept, "active", "--project", "storefront").out


def test_a_folder_in_use_is_refused_untouched(rowen, tmp_path):
    (tmp_path / "config.toml").write_text("# mine")

    for arguments in (("demo", "--keep", tmp_path), ("--home", tmp_path, "demo")):
        result = rowen(*arguments)
        assert (result.code, result.out) == (1, "")
        assert "is not empty" in result.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["# mine"]
