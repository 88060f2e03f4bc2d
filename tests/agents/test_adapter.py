"""An agent that keeps every session in one SQLite file needs only an adapter."""

import sqlite3
from contextlib import closing
from datetime import datetime

from rowen.agents import registry
from rowen.agents.adapter import Piece, Stamp
from rowen.agents.source import Cursor
from rowen.schemas.events import Event


def run(path, sql, *parameters):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(sql, parameters).fetchall()


class Ledger:
    """An invented agent. It gives one turn at a time."""

    AGENT = "ledger"

    def folders(self):
        return []

    def claims(self, path):
        return path.endswith("turns.db")

    def recognises(self, path, head):
        return False

    def is_subagent(self, path):
        return False

    def version(self):
        return "1"

    def stamp(self, path):
        return Stamp(0, 0, str(run(path, "SELECT max(rowid) FROM turns")))

    def is_replaced(self, path, cursor):
        return False

    def first_session(self, path):
        return None

    def read_piece(self, path, cursor):
        after = 0 if cursor == Cursor() else int(cursor.state)
        [(row, session, folder, text), *more] = run(
            path, "SELECT rowid, * FROM turns WHERE rowid > ?", after
        )
        event = Event(f"turn-{row}", 0, session, "prompt", datetime(2026, 3, 2), text, 0)
        return Piece([event], Cursor(state=str(row)), {session: folder}, has_more=bool(more))


def test_each_session_has_its_own_project_and_is_read_as_it_grows(
    rowen, query, configure, monkeypatch, tmp_path
):
    monkeypatch.setattr(registry, "READERS", (Ledger(), *registry.READERS))
    configure('[projects]\nexclude = ["/srv/diary"]')
    store = tmp_path / "turns.db"
    run(store, "CREATE TABLE turns (session, folder, text)")
    for turn in (("a", "/srv/shop", "One"), ("b", "/srv/blog", "Two"), ("c", "/srv/diary", "No")):
        run(store, "INSERT INTO turns VALUES (?, ?, ?)", *turn)
    assert rowen("harvest", tmp_path).code == 0
    run(store, "INSERT INTO turns VALUES ('a', '/srv/shop', 'Key: sk-ant-0123456789abcdefgh')")
    assert rowen("harvest", tmp_path).code == 0
    assert query("SELECT project, text FROM events ORDER BY position") == [
        ("/srv/shop", "One"),
        ("/srv/blog", "Two"),
        ("/srv/shop", "Key: [redacted]"),
    ]
