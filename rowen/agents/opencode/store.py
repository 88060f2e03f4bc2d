"""OpenCode's SQLite file. It holds credentials too, so it is never copied, and little is read."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from rowen.agents.jsonl import decode_leniently
from rowen.agents.opencode.records import Message, Part, Session, as_version_2

Record = TypeVar("Record", Message, Part)
MESSAGE, PART = msgspec.json.Decoder(Message), msgspec.json.Decoder(Part)
# An upgraded file keeps its 1.x tables, which 1.x may still write to. They say more: so first.
MESSAGE_TABLES = {"session": ("message", "part"), "session_v2": ("session_message",)}
READABLE = {"sqlite_master", *MESSAGE_TABLES, *sum(MESSAGE_TABLES.values(), ())}
WAIT_SECONDS = 5


class Listed(NamedTuple):
    table: str
    session: Session

    @property
    def key(self) -> str:
        return f"{self.table}/{self.session.id}"


@contextmanager
def opened_store(path: str) -> Iterator["Store"]:
    """Raises `OSError` if it is gone, locked or damaged."""
    os.stat(path)
    # SQLite needs files beside the store to read it, unless told that nobody is writing.
    is_frozen = not (os.path.exists(f"{path}-wal") or os.access(Path(path).parent, os.W_OK))
    uri = f"{Path(path).absolute().as_uri()}?mode=ro&immutable={is_frozen:d}"
    try:
        with closing(sqlite3.connect(uri, WAIT_SECONDS, isolation_level=None, uri=True)) as db:
            db.set_authorizer(_only_sessions)
            db.text_factory = lambda data: data.decode(errors="replace")
            yield Store(db)
    except sqlite3.Error as error:
        raise OSError(f"SQLite says: {error}") from None


def _only_sessions(action: int, table: str | None, *_: object) -> int:
    is_private = action == sqlite3.SQLITE_READ and table not in READABLE
    return sqlite3.SQLITE_DENY if is_private else sqlite3.SQLITE_OK


class Store:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        names = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
        self.tables = [one for one, more in MESSAGE_TABLES.items() if names >= {one, *more}]
        self.read_characters = 0

    def sessions(self) -> Iterator[Listed]:
        """Oldest first, so that a fork follows its source. A parent is the topmost one."""
        for table in self.tables:
            rows = self._db.execute(
                f"SELECT id, parent_id, directory, permission FROM {table} ORDER BY time_created"
            )
            tops: dict[str, str] = {}
            for id_, parent_id, directory, rules in rows.fetchall():
                tops[id_] = tops.get(parent_id, parent_id) or id_
                session = Session(id_, tops[id_] if parent_id else None, directory)
                with suppress(msgspec.DecodeError):
                    session.permission = msgspec.json.decode(rules or "null")
                yield Listed(table, session)

    def stamp(self, listed: Listed) -> str:
        """Differs if a row came, went or changed. A session's own time lags behind its rows'."""
        sql = (
            "SELECT count(*) || ':' || total(time_updated % 1000000000) FROM {} WHERE session_id=?"
        )
        return " ".join(
            self._db.execute(sql.format(table), [listed.session.id]).fetchone()[0]
            for table in MESSAGE_TABLES[listed.table]
        )

    def messages(self, listed: Listed) -> list[Message]:
        """As they were at one moment. A longer transaction would make OpenCode's log grow."""
        read = self._version_1 if listed.table == "session" else self._version_2
        with self._db:
            self._db.execute("BEGIN")
            return list(read(listed.session.id))

    def _version_1(self, session_id: str) -> Iterator[Message]:
        parts: dict[str, list[Part]] = defaultdict(list)
        damage: dict[str, list[str]] = defaultdict(list)
        for id_, message_id, data in self._db.execute(
            "SELECT id, message_id, data FROM part WHERE session_id = ? ORDER BY id", [session_id]
        ):
            parts[message_id].append(self._decoded(id_, data, PART, damage[message_id]) or Part())
        for id_, data in self._db.execute(
            "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id",
            [session_id],
        ):
            message = self._decoded(id_, data, MESSAGE, damage[id_]) or Message()
            message.id, message.damage = id_, damage[id_]
            yield as_version_2(message, parts[id_])

    def _version_2(self, session_id: str) -> Iterator[Message]:
        for id_, type_, data in self._db.execute(
            "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq",
            [session_id],
        ):
            damage: list[str] = []
            is_wanted = type_ in ("user", "assistant", "compaction")
            message = (
                self._decoded(id_, data, MESSAGE, damage) if is_wanted else None
            ) or Message()
            message.id, message.type, message.damage = id_, type_, damage
            yield message

    def _decoded(
        self,
        row_id: str,
        data: str | bytes,
        decoder: msgspec.json.Decoder[Record],
        damage: list[str],
    ) -> Record | None:
        try:
            self.read_characters += len(data)
            try:
                return decoder.decode(data)
            except msgspec.DecodeError:
                return decode_leniently(data.encode() if isinstance(data, str) else data, decoder)
        except (ValueError, TypeError, RecursionError):
            damage.append(f"the row {row_id} is not JSON of a known shape")
            return None
