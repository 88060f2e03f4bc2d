"""Cursor teaches like any agent. SpecStory's files only suggest, until a person names them."""

import json
import subprocess

import pytest

from tests.support.cursor import SESSION, assistant, cursor_session, history_file, markdown, user
from tests.support.harvesting import script
from tests.support.reading import write_lines
from tests.support.telling import next_request

RULE = "From now on, always use pnpm instead of npm."
OPPOSITE = "From now on, never use pnpm."
THEIRS = "From now on, always run the linter before you commit."


@pytest.fixture
def shop(user_home):
    subprocess.run(["git", "init", "-q", user_home / "shop"], check=True)
    return user_home / "shop"


def test_a_rule_taught_to_cursor_is_told_to_claude_code(rowen, user_home, shop, query):
    # SpecStory's copy is stored first, and gives way to Cursor's own transcript.
    copy = history_file(shop, markdown("Add zod.", RULE))
    assert rowen("harvest", copy).code == 0
    assert query("SELECT tally FROM findings") == [(1,)]
    cursor_session(user_home, shop, [user("Add zod."), assistant("Done."), user(RULE)])
    history_file(shop, markdown("Add zod.", RULE, "Thanks."))
    assert rowen("harvest").code == 0
    assert query("SELECT session_id, agent FROM sessions") == [(SESSION, "cursor")]
    assert query("SELECT count(*) FROM typed_turns") == [(2,)]
    assert query("SELECT tally FROM findings") == [(1,)]
    assert "pnpm instead of npm" in next_request(shop)


def test_a_history_that_nobody_named_only_suggests(rowen, user_home, shop, query, model):
    def told():
        return " ".join(text for (text,) in query("SELECT text FROM advice"))

    model.script = script()
    cursor_session(user_home, shop, [user(RULE), assistant("Done.")])
    history_file(shop, markdown(RULE))
    for name in ("first-chat", "second-chat"):
        text = markdown("Hello.", OPPOSITE, THEIRS, session=name, day="2199-01-01")
        path = history_file(shop, text, f"{name}.md")
    assert rowen("harvest", "--model", model.spec).code == 0
    assert query("SELECT count(*) FROM sessions") == [(3,)]
    assert query("SELECT DISTINCT agent FROM read_turns JOIN events USING (event_id)") == [
        ("cursor",)
    ]
    assert "pnpm instead of npm" in told() and "linter" not in told() and "ever use" not in told()
    suggested = query("SELECT how_to_apply FROM suggestions JOIN findings ON id = finding_id")
    assert any("linter" in text for (text,) in suggested)

    # Nor is a transcript in another format read, if it came with the history.
    write_lines(path.with_name("theirs.jsonl"), [user(THEIRS)])
    assert json.loads(rowen("harvest", "--json").out)["events"] == 0
    history_file(shop, text + markdown("Bye.").partition("Z)\n\n")[2], path.name)
    assert json.loads(rowen("harvest", "--json").out)["events"] == 2
    assert "linter" not in told()

    assert rowen("harvest", path).code == 0
    assert "linter" in told()
