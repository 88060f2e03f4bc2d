"""The guards that people have added, and the times that hooks have spoken."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from rowen.clock import as_utc
from rowen.register.rows import Row, insert, records
from rowen.register.store import Connection
from rowen.schemas.guards import StoredGuard

LEADING_COMMENTS = re.compile(r"\A(?:#.*\n)+")


class FiringLog(Struct):
    """What a hook writes each time that it speaks."""

    session_id: str
    at: float
    action: str
    moment: str
    project: str = ""
    agent: str = ""
    guard_id: str | None = None
    finding_id: str | None = None


def load_guards(db: Connection) -> list[StoredGuard]:
    return records(
        db,
        StoredGuard,
        """SELECT g.*, count(f.fired_at) AS firings, max(f.fired_at) AS last_fired FROM guards g
           LEFT JOIN guard_firings f ON f.guard_id = g.id AND g.project IN (f.project, '*')
                AND f.fired_at >= g.added_at
           GROUP BY ALL ORDER BY g.project, g.id""",
    )


def enabled_guards(db: Connection) -> list[StoredGuard]:
    return records(db, StoredGuard, "FROM guards WHERE enabled ORDER BY project, id")


def declined_ids(db: Connection, project: str) -> set[str]:
    """The guards of a project that a person has turned off, and not on again."""
    query = (
        "SELECT id FROM stored_guards WHERE project = ? AND is_declined AND turned_on_at IS NULL"
    )
    return {guard_id for (guard_id,) in db.execute(query, [project]).fetchall()}


def save_guard(db: Connection, guard: StoredGuard, now: datetime) -> None:
    """Add a guard, or replace its project's guard of that id.

    If no more than a leading comment has changed, it keeps its firings, and stays declined.
    """
    query = """SELECT definition, added_at, is_declined FROM stored_guards
               WHERE id = ? AND project = ?"""
    old = db.execute(query, [guard.id, guard.project]).fetchone()
    is_same = old and LEADING_COMMENTS.sub("", old[0]) == LEADING_COMMENTS.sub("", guard.definition)
    added_at, is_declined = old[1:] if old and is_same else (now, False)
    delete_guard(db, guard)
    db.execute(
        "INSERT INTO stored_guards VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            *(guard.id, guard.project, guard.finding_id, guard.definition),
            *(guard.moment, guard.say, added_at, guard.turned_on_at, is_declined),
        ],
    )


def delete_guard(db: Connection, guard: StoredGuard) -> None:
    db.execute("DELETE FROM stored_guards WHERE id = ? AND project = ?", [guard.id, guard.project])


def switch_guard(db: Connection, guard: StoredGuard, turned_on_at: datetime | None) -> None:
    db.execute(
        "UPDATE stored_guards SET turned_on_at = ? WHERE id = ? AND project = ?",
        [turned_on_at, guard.id, guard.project],
    )


def set_declined(db: Connection, guard: StoredGuard, is_declined: bool) -> None:
    db.execute(
        "UPDATE stored_guards SET is_declined = ? WHERE id = ? AND project = ?",
        [is_declined, guard.id, guard.project],
    )


def move_guards(db: Connection, new_projects: Mapping[str, str]) -> None:
    """Guards follow their project to its new name. One whose id is taken there stays behind."""
    for old, new in new_projects.items():
        db.execute(
            """UPDATE stored_guards SET project = $2 WHERE project = $1
               AND id NOT IN (SELECT id FROM stored_guards WHERE project = $2)""",
            [old, new],
        )
        db.execute("UPDATE firings SET project = $2 WHERE project = $1", [old, new])


def record_firing_logs(db: Connection, logs: list[Path]) -> None:
    """Record each firing once, unless it is about something that was forgotten."""
    insert(db, "firings", filter(None, map(_read_log, logs)))
    db.execute(
        """DELETE FROM firings f
           WHERE rowid IN (SELECT rowid FROM firings QUALIFY row_number() OVER (
               PARTITION BY session_id, guard_id, finding_id, fired_at ORDER BY rowid) > 1)
           OR finding_id IS NOT NULL AND finding_id NOT IN (
               SELECT id FROM stored_findings UNION ALL SELECT finding_id FROM withdrawn_findings)
           OR md5(session_id) IN (SELECT digest FROM tombstones WHERE kind = 'session')
           OR EXISTS (FROM tombstones t WHERE f.fired_at < t.before
                      AND (t.kind = 'time' OR t.digest = md5(f.project)))"""
    )


def _read_log(log: Path) -> Row | None:
    """A damaged log gives no firing."""
    try:
        row = msgspec.structs.asdict(msgspec.json.decode(log.read_bytes(), type=FiringLog))
        row["fired_at"] = as_utc(datetime.fromtimestamp(row.pop("at"), UTC))
    except (OSError, ValueError, OverflowError, msgspec.DecodeError):
        return None
    return row
