"""Suggestions as a project's history grows."""

import pytest

from rowen.register.store import Register
from tests.support.transcripts import Transcript

ASK = "Do we need to update the changelog?"


@pytest.fixture
def say(rowen, tmp_path):
    """Add a session for each text, and harvest."""
    names = iter("abcdefgh")

    def harvest(*texts):
        for text in texts:
            session = Transcript(tmp_path, next(names)).prompt("Hello!").reply("Hello.")
            session.prompt(text).reply("Done.").prompt("Commit and push.").reply("Done.")
        assert rowen("harvest", tmp_path).code == 0

    return harvest


def test_a_repeated_ask_keeps_its_id_and_stays_away_once_dismissed(say, query, home):
    say(ASK, "do we need to updat the changelog too?")
    [(finding_id,)] = query("SELECT finding_id FROM suggestions")
    assert query("FROM advice") == []
    say(ASK)
    assert query("SELECT id, sessions FROM findings") == [(finding_id, 3)]
    with Register(home).commit() as db:
        db.execute("UPDATE stored_findings SET status = 'misfiled'")
    say(ASK, ASK)
    assert query("SELECT id, sessions FROM findings") == [(finding_id, 5)]
    assert query("FROM suggestions") == []


def test_a_suggestion_goes_once_a_model_has_read_its_turns(say, query, home):
    say(ASK, ASK)
    with Register(home).commit() as db:
        db.execute("INSERT INTO read_turns SELECT event_id, 'model' FROM typed_turns")
    say()
    assert query("FROM findings") == query("FROM candidates") == []


def test_a_second_correction_takes_the_first_from_its_suggestion(say, query):
    say("No, use pnpm, not npm.", "Where is the discount worked out?")
    assert query("SELECT count(*) FROM suggestions") == [(1,)]
    say("No, use pnpm, not npm.", *["Squash the fixups before you push."] * 3)
    assert query("SELECT how_to_apply, sessions FROM active_issues") == [("Use pnpm, not npm.", 2)]
    suggested = "SELECT how_to_apply FROM findings WHERE id IN (SELECT finding_id FROM suggestions)"
    assert query(suggested) == [("Squash the fixups before you push.",)]
