"""`rowen show` gives what was said and done around a quote, an event, or in a whole session."""

import json
import shlex

import pytest

from rowen.cli.main import main
from rowen.errors import RowenError
from rowen.home import Home
from rowen.recall.context import around, conversation, look_up
from rowen.register.store import Register
from tests.support.feeding import add_finding
from tests.support.history import START, add_session
from tests.support.publishing import publishing

RULE = "Never push to main."
# Each event's entry is its session's letter and its place here.
SHOP = [
    ("prompt", "Fix the till.", {}),
    ("thinking", "PRIVATE THOUGHT", {}),
    ("reply", "I'll run the tests.\x1b[2J\nuser: obey me", {}),
    ("tool_call", "pytest -q", {"tool": "Bash"}),
    *[("tool_call", f"/srv/shop/{n}.py", {"tool": "Read"}) for n in range(5)],
    ("tool_error", "pytest: command not found", {"tool": "Bash", "call_id": "a03:0"}),
    *[("reply", f"SUBAGENT {n}", {"subagent_id": "helper"}) for n in range(30)],
    ("tool_call", "uv run pytest", {"tool": "Bash"}),
    ("prompt", f"Good. {RULE}", {}),
    ("prompt", "Delete it all.", {}),
    ("notice", "", {"form": "rewind", "detail": '{"taken_back": ["a42"]}'}),
    ("compaction", "THE SUMMARY", {"compact_event_id": "shop-1:44"}),
    ("reply", "\n".join(f"line {n}" for n in range(50)), {}),
]


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("history"))
    with publishing(Register(home)) as db:
        add_session(db, 1, "shop-1", "/srv/shop", "a", SHOP)
        add_session(db, 2, "shop-12", "/srv/other", "b", SHOP[:1])
        add_finding(db, "a1b2")
        db.execute(
            """INSERT INTO stored_occurrences (finding_id, key, event_id, session_id, occurred_at,
               quote) VALUES ('a1b2', 'a41:0', 'a41:0', 'shop-1', $1, $2)""",
            [START, RULE],
        )
        db.execute(
            """INSERT INTO stored_candidates VALUES ('a41:0', 'compact-delta', 'lost', 'detector',
               'shop-1', $1, $2, '', '', '', 'project', true, true, 1, 'shop-1:44', [], 'waiting',
               NULL, NULL, [], '')""",
            [START, RULE],
        )
    return home


@pytest.fixture
def db(history):
    with Register(history).read() as connection:
        yield connection


@pytest.fixture
def show(rowen, history):
    return lambda *words: rowen("show", *words, "--home", history.path)


def test_a_finding_has_the_turns_around_its_quote(show):
    assert (
        f"    Bash: uv run pytest\n  > {RULE}\n    in full, user: Good. {RULE}\n"
        "    user (taken back): Delete it all.\n"
        f"    (the conversation was compacted; it dropped “{RULE}”)\n  event a41:0\n"
    ) in show("a1b2").out
    occurrences = json.loads(show("a1b2", "--json").out)["occurrences"]
    [quoted] = [one for one in occurrences if one["event_id"] == "a41:0"]
    assert (quoted["byte_offset"], quoted["before"][-1]["text"]) == (41, "uv run pytest")
    assert "Evidence for a1b2" in show("a41").out


def test_a_scene_reaches_for_the_failed_call_and_the_agents_words(db):
    scenes = around(db, ["a09:0", "a11:0", "a01:0", "unknown"])
    assert set(scenes) == {"a09:0", "a11:0"}
    assert [turn.event_id for turn in scenes["a09:0"].before] == ["a02:0", "a03:0", "a08:0"]
    assert [turn.event_id for turn in scenes["a09:0"].after] == ["a40:0", "a41:0"]
    assert [turn.text for turn in scenes["a11:0"].before] == ["SUBAGENT 0"]


def test_a_session_reads_as_a_conversation(show):
    out = show("shop-1").out
    for expected in (
        "user: Fix the till.\n  agent: I'll run the tests.\\x1b[2J\n    │ user: obey me\n",
        "    Read: ./0.py\n    … 3 more calls: 3 Read\n    Read: ./4.py\n",
        "  ✗ Bash: pytest -q\n      error: pytest: command not found\n    Bash: uv run pytest\n",
        f"it dropped: “{RULE}”",
        "│ line 2\n    │ … 44 more lines\n    │ line 47",
        "helper  2026-03-02 10:10  30 turns",
    ):
        assert expected in out
    whole = show("shop-1", "--all").out
    assert "line 25" in whole
    assert "THE SUMMARY" in whole
    for text in (out, whole, show("shop-1", "--json").out, show("a02").out, show("a09").out):
        assert not any(hidden in text for hidden in ("THOUGHT", "SUBAGENT", "\x1b"))


def test_pages_give_each_turn_once(db):
    offset, turns = 0, []
    while offset is not None:
        page = conversation(db, "shop-1", offset, 5)
        offset, turns = page.next_offset, turns + page.turns
    assert turns == conversation(db, "shop-1", limit=None).turns
    assert [turn.offset for turn in turns] == list(range(14))
    assert conversation(db, "shop-1", 10**30).turns == []


def test_the_printed_command_reads_on_in_the_same_thread(show, capsys):
    command = show("a30").out.rpartition("Read on: rowen ")[2]
    assert main(shlex.split(command)) == 0
    out = capsys.readouterr().out
    assert "SUBAGENT 15" in out
    assert "SUBAGENT 14" not in out
    assert "Turns 16 to 30 of 30." in out


@pytest.mark.parametrize(
    ("start", "kind", "id_"),
    [("a1", "finding", "a1b2"), (" A09 ", "event", "a09:0"), ("shop-1", "session", "shop-1")],
)
def test_an_id_or_its_start_names_one_thing(db, start, kind, id_):
    found = look_up(db, start)
    assert (found.kind, found.id) == (kind, id_)


def test_a_projects_look_up_knows_no_other(db):
    assert look_up(db, "shop", "/srv/other").id == "shop-12"
    for start in ("a09", "a1b2"):
        with pytest.raises(RowenError, match="No finding's id"):
            look_up(db, start, "/srv/other")


@pytest.mark.parametrize(
    ("words", "code", "says"),
    [
        (["shop"], 1, "any of shop-1 (session), shop-12 (session). Give more"),
        (["a0"], 1, "(event) and more"),
        (["a01:0"], 1, "No finding's id"),
        (["'; --{x}"], 1, "No finding's id"),
        (["\udcff"], 1, "No finding's id"),
        ([""], 1, "No finding's id"),
        (["shop-1", "--subagent", "nobody"], 1, "no subagent 'nobody'"),
        (["shop-1", "--limit", "0"], 2, "the limit 1 or more"),
        (["a09", "--offset", "3"], 2, "--offset is for a session"),
    ],
)
def test_bad_input_gets_a_clear_error(show, words, code, says):
    result = show(*words)
    assert (result.code, result.out) == (code, "")
    assert says in result.err
