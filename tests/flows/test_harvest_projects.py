"""A harvest after the worktrees are gone."""

import json

from rowen.feed import sightings
from tests.support.transcripts import Transcript

SHOP = "example.com/acme/shop"


def test_what_was_recorded_or_seen_places_a_session_and_a_guess_is_named(
    rowen, query, home, tmp_path
):
    meta = {"id": "codex", "cwd": "/gone/a", "git": {"repository_url": f"https://{SHOP}.git"}}
    records = [("session_meta", meta), ("event_msg", {"type": "user_message", "message": "Hi."})]
    lines = (json.dumps({"type": kind, "payload": payload}) + "\n" for kind, payload in records)
    (tmp_path / "rollout-2026-01-01.jsonl").write_text("".join(lines))
    Transcript(tmp_path, "seen", "/gone/b").prompt("Hello.")
    Transcript(tmp_path, "unseen", "/gone/shop").prompt("Good day.")
    home.create()
    sightings.note(home, "seen", "/gone/b", SHOP)
    assert f"rowen join {SHOP} /gone/shop\n" in rowen("harvest", tmp_path).err
    found = query("SELECT session_id, project FROM sessions ORDER BY 1")
    assert found == [("codex", SHOP), ("seen", SHOP), ("unseen", "/gone/shop")]
