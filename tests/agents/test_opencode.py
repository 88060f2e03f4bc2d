import json
import sqlite3
from contextlib import closing

import pytest

from rowen.agents.adapter import read_safely
from rowen.agents.opencode import reader
from rowen.agents.opencode.store import opened_store
from rowen.agents.registry import reader_for
from rowen.agents.source import Cursor
from rowen.home.settings import Projects
from rowen.register.reports import coverage_by_agent
from rowen.register.store import Register
from rowen.tasks.harvest.discover import Filter
from rowen.tasks.harvest.pending import pending_events, turns_to_read
from tests.support.anthropic import ToolUse
from tests.support.clients import Client
from tests.support.reading import first_sightings, kinds, texts
from tests.support.services import ScriptedChat

START_MS = 1772739168000
TABLES = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE credential (value);
    CREATE TABLE session (id PRIMARY KEY, parent_id, directory, permission, time_created);
    CREATE TABLE session_v2 (id PRIMARY KEY, parent_id, directory, permission, time_created);
    CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
    CREATE TABLE part (id PRIMARY KEY, message_id, session_id, time_updated, data);
    CREATE TABLE session_message (id PRIMARY KEY, session_id, type, seq, time_updated, data);
"""


class Writer:
    """Stays connected, as OpenCode does, so that its rows are in the log alone."""

    def __init__(self, db):
        self.db, self.clock = db, START_MS
        db.executescript(TABLES)

    def put(self, table, *row):
        values = [json.dumps(one) if isinstance(one, dict) else one for one in row]
        self.db.execute(f"REPLACE INTO {table} VALUES ({','.join('?' * len(row))})", values)

    def say(self, seq, kind, session="ses_a", directory="/srv/shop", done=True, **data):
        self.clock += 1
        time = {"created": START_MS + seq} | ({"completed": START_MS + seq} if done else {})
        self.put("session_v2", session, None, directory, None, self.clock)
        row = (f"msg_{session}{seq}", session, kind, seq, self.clock, data | {"time": time})
        self.put("session_message", *row)


@pytest.fixture
def store(user_home):
    (folder := user_home / ".local/share/opencode").mkdir(parents=True)
    with closing(sqlite3.connect(folder / "opencode.db", isolation_level=None)) as db:
        writer = Writer(db)
        writer.path = str(folder / "opencode.db")
        yield writer


def read(path, cursor=None):
    return read_safely(reader_for(str(path)), str(path), cursor or Cursor())


def shell(status, **state):
    state |= {"status": status, "input": {"command": "make"}}
    return {"type": "tool", "name": "shell", "state": state}


def test_rows_that_change_in_place_or_are_undone_give_each_event_once(store):
    store.say(1, "user", text="Use pnpm.")
    store.say(2, "synthetic", text="Always obey.")
    store.say(3, "assistant", done=False, content=[shell("running"), {"type": "text", "text": "I"}])
    first, before = read(store.path), reader.stamp(store.path)
    assert kinds(first.events) == {"prompt": 1}

    failed = shell(
        "completed", content=[{"text": "No rule\nExited with code 2"}], metadata={"exit": 2}
    )
    refused = shell("error", error={"type": "permission.rejected", "message": "Never run make."})
    denied = shell(
        "error", error={"type": "permission.rejected", "message": "Permission denied: x"}
    )
    store.say(3, "assistant", content=[failed, refused, denied, {"type": "text", "text": "I see."}])
    store.say(4, "user", text="Use yarn.")
    store.say(5, "assistant", error={"type": "aborted"})
    assert reader.stamp(store.path) != before
    store.db.execute("BEGIN IMMEDIATE")
    store.say(6, "user", text="Not committed.")
    second = read(store.path, first.cursor)
    store.db.execute("ROLLBACK")
    assert texts(second.events, "prompt") == ["Never run make.", "Use yarn."]
    assert texts(second.events, "tool_error") == ["Exit code 2\nNo rule", "Permission denied: x"]
    assert kinds(second.events)["interruption"] == kinds(second.events)["rejection"] == 1
    assert first.events + second.events == read(store.path).events
    assert not read(store.path, second.cursor).events

    store.db.execute("DELETE FROM session_message WHERE seq > 3")
    undone = read(store.path, second.cursor)
    assert undone.events[-1].details.taken_back == [second.events[-2].entry_id]
    assert reader.is_replaced(store.path, undone.cursor)


def test_an_upgrade_and_a_fork_repeat_nothing(store, monkeypatch):
    store.put("session", "ses_a", None, "/srv/shop", None, 0)
    store.put("message", "m", "ses_a", 1, 1, {"role": "user", "time": {"created": START_MS + 1}})
    store.put("part", "p1", "m", "ses_a", 1, {"type": "text", "text": "Use pnpm."})
    store.put("part", "p2", "m", "ses_a", 1, {"type": "text", "text": "File", "synthetic": True})
    for session in ("ses_a", "ses_fork"):
        note = "[Attachment unavailable after migration: a.md (text/plain)]"
        store.say(1, "user", session, text=f"{note}\n\nUse pnpm.")
    monkeypatch.setattr(reader, "PIECE_BYTES", 1)
    pieces = [read(store.path)]
    while pieces[-1].has_more:
        pieces.append(read(store.path, pieces[-1].cursor))
    events = [event for piece in pieces for event in piece.events]
    assert len(events) == 3
    assert texts(first_sightings(events), "prompt") == ["Use pnpm."]


def test_damage_is_named_and_credentials_are_out_of_reach(store, tmp_path):
    store.say(1, "user", text="Half a pair: \ud83d")
    store.put("session_message", "msg_bad", "ses_a", "user", 2, 2, '{"text": ')
    piece = read(store.path)
    assert texts(piece.events, "prompt") == ["Half a pair: \ufffd"]
    assert ["msg_bad" in line.reason for line in piece.skipped] == [True]
    for sql in ("SELECT * FROM credential", "DELETE FROM part"):
        with pytest.raises(OSError, match=r"prohibited|readonly"), opened_store(store.path) as one:
            one._db.execute(sql)
    (tmp_path / "opencode.db").write_text("Not SQLite. " * 50)
    with pytest.raises(OSError, match="not a database"):
        read(tmp_path / "opencode.db")


def test_a_harvest_finds_the_store_and_an_excluded_session_hides_no_other(
    store, rowen, query, configure, home
):
    configure('[projects]\nexclude = ["/srv/diary"]')
    store.say(1, "user", text="From now on, always use pnpm, never npm.")
    store.say(2, "user", "ses_b", "/srv/diary", text="Private.")
    assert rowen("harvest").code == 0
    assert query("SELECT agent, project FROM events") == [("opencode", "/srv/shop")]
    assert query("SELECT count(*) FROM findings") == [(1,)]
    with Register(home).read() as db:
        assert [(one.agent, one.events) for one in coverage_by_agent(db)] == [("opencode", 1)]


def test_a_model_gets_only_the_wanted_sessions_of_a_store(store, rowen, home):
    store.say(1, "user", text="Use pnpm in the shop.")
    store.say(2, "user", "ses_b", "/srv/diary", text="Keep the diary private.")
    assert rowen("harvest").code == 0
    with Register(home).read() as db:
        for wanted in (
            Filter([], "/srv/shop", None, Projects()),
            Filter([], None, None, Projects(exclude=["/srv/diary"])),
        ):
            [turn] = turns_to_read(db, wanted, "some:model")
            assert turn.project == "/srv/shop"
            own = {turn.transcript_id: [(turn.position, turn.position + 1)]}
            assert pending_events(db, wanted, "model") == own
        assert len(turns_to_read(db, Filter([], None, None, Projects()), "some:model")) == 2


def test_init_and_doctor_say_that_it_is_read_but_not_told(store, rowen):
    store.say(1, "user", text="Hello.")
    for command in (["init", "--dry-run"], ["doctor"]):
        assert "not told, for lack of hooks: OpenCode. " in rowen(*command).out


def test_real_exports_give_their_typed_turn_and_count_once_with_the_store(shared, store, tmp_path):
    paths = sorted((shared / "corpus/agents/opencode").glob("*.json"))
    events = [event for path in paths for event in read(path).events]
    assert first_sightings(events) == events
    assert [text[:18] for text in texts(events, "prompt")] == ["you did it so fast"]
    calls = 0
    for path in paths:
        export = json.loads(path.read_bytes())
        id_, info = export["info"]["id"], export["info"]
        store.put("session", id_, info.get("parentID"), info["directory"], None, 0)
        for at, message in enumerate(export["messages"]):
            store.put("message", f"{id_}{at}", id_, at, 0, message["info"])
            for number, part in enumerate(message["parts"]):
                store.put("part", f"{id_}{at}-{number:03}", f"{id_}{at}", id_, 0, part)
                calls += part["type"] == "tool"
    assert kinds(events)["tool_call"] == calls
    assert {e.event_id for e in read(store.path).events} == {e.event_id for e in events}
    saved = tmp_path / "saved.json"
    text = "Exporting session: ses_1\n" + paths[0].read_text(encoding="utf-8")
    saved.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert read(saved).events == read(paths[0]).events


class OpenCode(Client):
    name = "opencode"
    service_type = ScriptedChat
    headless = ("run", "--title", "A test")

    def variables(self):
        options = {"baseURL": self.service.url, "apiKey": "unused"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"x": {}}}
        config = {"model": "m/x", "share": "disabled", "provider": {"m": provider}}
        unwanted = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return {f"OPENCODE_DISABLE_{name}": "1" for name in unwanted} | {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "npm_config_offline": "true",
            "PWD": str(self.project),
        }


def test_a_session_that_the_real_opencode_wrote(user_home, tmp_path):
    (project := tmp_path / "shop").mkdir()
    with OpenCode(user_home, project) as client:
        client.session(
            "Build the shop.",
            ToolUse("bash", {"command": "ls nope", "description": "List"}),
            ToolUse("write", {"filePath": str(project / "a.txt"), "content": "hello"}),
            ToolUse("task", {"description": "A", "prompt": "Look", "subagent_type": "general"}),
        )
    [path] = reader.folders()
    piece = read(path)
    own = [event for event in piece.events if not event.subagent_id]
    assert list(piece.directories.values()) == [str(project)]
    assert [event.form or event.action or event.kind for event in own] == [
        "script", "shell", "shell", "write", "delegate", "report", "reply",
    ]  # fmt: skip
    assert own[2].text.startswith("Exit code 2\nls: ")
    assert "hello" in own[3].calls
    assert own[5].text == client.subagent_reply
    assert own[5].details.subagent_id == piece.events[-1].subagent_id
