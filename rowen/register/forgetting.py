"""Removing history for good, and keeping it from coming back."""

import hashlib
from collections import defaultdict
from datetime import datetime

from msgspec import Struct

from rowen.register import progress
from rowen.register.rows import column
from rowen.register.store import Connection
from rowen.schemas.decisions import ADDED_CAUSE
from rowen.schemas.events import Event
from rowen.schemas.ranges import Ranges

# True for an incoming event `i`, of the project `p`, unless a tombstone keeps it out.
NOT_FORGOTTEN = """
    md5(i.entry_id) NOT IN (SELECT digest FROM tombstones WHERE kind = 'entry')
    AND md5(i.session_id) NOT IN (SELECT digest FROM tombstones WHERE kind = 'session')
    AND NOT EXISTS (
        SELECT 1 FROM tombstones t WHERE i.occurred_at < t.before
        AND (t.kind = 'time' OR t.digest IN (md5(p.project), md5(p.identity))))
"""


class Target(Struct, frozen=True):
    """What to forget. Exactly one field is set."""

    session_id: str | None = None
    project: str | None = None
    before: datetime | None = None


class Forgotten(Struct):
    sessions: int
    events: int
    findings: int
    sessions_sharing_entries: list[str]
    """Forks and resumptions that were kept, with the entries that they own."""


def mark_for_deletion(db: Connection, target: Target) -> Forgotten:
    """Fill the temporary tables `marked_sessions`, `_events`, `_occurrences` and `_findings`."""
    db.execute(
        """CREATE TEMP TABLE marked_sessions AS
           SELECT session_id, lineage_id, identity FROM sessions
           WHERE session_id = ? OR project = ? OR ended_at < ?""",
        [target.session_id, target.project, target.before],
    )
    db.execute(
        """CREATE TEMP TABLE marked_events AS
           SELECT entry_id, entry_id || ':' || block AS event_id FROM stored_events
           WHERE session_id IN (SELECT session_id FROM marked_sessions) OR occurred_at < ?""",
        [target.before],
    )
    db.execute(
        """CREATE TEMP TABLE marked_occurrences AS SELECT finding_id, key FROM stored_occurrences
           WHERE event_id IN (SELECT event_id FROM marked_events) OR occurred_at < ?
           OR session_id IN (SELECT session_id FROM marked_sessions) OR session_id = ?""",
        [target.before, target.session_id],
    )
    db.execute(
        """CREATE TEMP TABLE marked_findings AS SELECT id FROM stored_findings
           WHERE project = ? OR id IN (
               SELECT finding_id FROM marked_occurrences
               EXCEPT SELECT finding_id FROM stored_occurrences
                      ANTI JOIN marked_occurrences USING (finding_id, key))
           AND cause != ?""",
        [target.project, ADDED_CAUSE],
    )
    sessions, events, findings = (
        column(db, f"SELECT count(*) FROM marked_{name}")[0]
        for name in ("sessions", "events", "findings")
    )
    sharing = column(
        db,
        """SELECT session_id FROM sessions ANTI JOIN marked_sessions USING (session_id)
           WHERE lineage_id IN (SELECT lineage_id FROM marked_sessions) ORDER BY 1""",
    )
    return Forgotten(sessions, events, findings, sharing)


def marked_findings(db: Connection) -> tuple[set[str], list[str]]:
    """The ids of those that go, and of those that lose any evidence."""
    gone = set(column(db, "SELECT id FROM marked_findings"))
    return gone, column(db, "SELECT DISTINCT finding_id FROM marked_occurrences")


def recorded_quotes(db: Connection, finding_ids: list[str]) -> dict[str, str]:
    """The earliest quote of each of these findings that an agent has recorded."""
    query = """SELECT finding_id, arg_min(quote, occurred_at) FROM stored_occurrences
               WHERE list_contains(?::VARCHAR[], finding_id) AND event_id IS NOT NULL
               AND finding_id IN (SELECT finding_id FROM history WHERE change = 'recorded')
               GROUP BY ALL"""
    return dict(db.execute(query, [finding_ids]).fetchall())


def delete_marked(db: Connection, target: Target, gone: set[str], now: datetime) -> None:
    """Delete what `mark_for_deletion` found, and the findings whose ids are in `gone`."""
    _add_tombstones(db, target, now)
    _mark_as_read(db)
    _delete_decisions(db, target, gone)
    _unquote_conflicts(db, gone)
    # `rowen evolve` names a project by its folder.
    folders = "SELECT directory FROM sessions WHERE project = ?"
    for table in ("evolve_decisions", "expired_feedback"):
        db.execute(f"DELETE FROM {table} WHERE project IN ({folders})", [target.project])
    db.execute(
        """UPDATE transcripts SET reader_state = '{}'
           WHERE session_id IN (SELECT session_id FROM marked_sessions);
           DELETE FROM stored_occurrences
           WHERE (finding_id, key) IN (SELECT finding_id, key FROM marked_occurrences);
           DELETE FROM stored_events WHERE entry_id IN (SELECT entry_id FROM marked_events)"""
    )
    db.execute(
        "DELETE FROM stored_findings WHERE id IN (SELECT unnest(?::VARCHAR[]))", [list(gone)]
    )
    withdrawn = "SELECT finding_id FROM withdrawn_findings WHERE project = ?"
    finding_ids = [*gone, *column(db, withdrawn, [target.project])]
    _delete_everywhere(db, "finding_id", finding_ids)
    _delete_everywhere(db, "other_id", finding_ids)
    _delete_everywhere(db, "event_id", column(db, "SELECT event_id FROM marked_events"))
    _delete_everywhere(db, "session_id", column(db, "SELECT session_id FROM marked_sessions"))
    _delete_everywhere(db, "project", [target.project] if target.project else [])


def _delete_decisions(db: Connection, target: Target, gone: set[str]) -> None:
    """A decision keeps a finding's earlier words, which may have come from any of its evidence."""
    db.execute(
        """DELETE FROM decisions WHERE list_contains(project_ids, ?)
           OR list_has_any(finding_ids, ?::VARCHAR[]) OR number IN (
               SELECT number FROM (SELECT number, unnest(finding_ids || event_ids) AS id
                                   FROM decisions)
               WHERE id IN (SELECT finding_id FROM marked_occurrences
                            UNION ALL SELECT event_id FROM marked_events))""",
        [target.project, list(gone)],
    )


def _unquote_conflicts(db: Connection, gone: set[str]) -> None:
    """A rule that was kept against another finding has that one's id and words in its history."""
    db.execute(
        """UPDATE history SET reason = 'against words that have since been forgotten'
           WHERE change = 'kept' AND split_part(reason, ' ', 1) IN (
               SELECT unnest(?::VARCHAR[]) UNION SELECT finding_id FROM marked_occurrences)""",
        [list(gone)],
    )


def _mark_as_read(db: Connection) -> None:
    """No extractor will see the deleted events, so none may be left waiting for one."""
    ranges: Ranges = defaultdict(list)
    for transcript_id, position in db.execute(
        "SELECT transcript_id, position FROM stored_events SEMI JOIN marked_events USING (entry_id)"
    ).fetchall():
        ranges[transcript_id].append((position, position + 1))
    progress.mark(db, "detector", ranges)
    progress.mark(db, "model", ranges)


def _add_tombstones(db: Connection, target: Target, now: datetime) -> None:
    """Tombstones hold digests, so that the forgotten names are not kept."""
    if target.before:
        # A date in the future must not keep out work that is still to be done.
        db.execute("INSERT INTO tombstones VALUES ('time', '', ?)", [min(target.before, now)])
    else:
        db.execute(
            """INSERT INTO tombstones SELECT 'session', md5(session_id), NULL
               FROM (SELECT session_id FROM marked_sessions UNION SELECT ?::VARCHAR)
               WHERE session_id IS NOT NULL""",
            [target.session_id],
        )
    # A fork copies entries into a new session, and some agents give the copies new times.
    db.execute(
        "INSERT INTO tombstones SELECT DISTINCT 'entry', md5(entry_id), NULL FROM marked_events"
    )
    if target.project:
        names = {target.project, *column(db, "SELECT identity FROM marked_sessions")}
        digests = (hashlib.md5(name.encode(), usedforsecurity=False).hexdigest() for name in names)
        db.executemany(
            "INSERT INTO tombstones VALUES ('project', ?, ?)", [(d, now) for d in digests]
        )


def _delete_everywhere(db: Connection, name: str, values: list[str]) -> None:
    """Delete from every table that has this column, so that no new table can be overlooked."""
    tables = column(
        db,
        """SELECT table_name FROM duckdb_columns()
           JOIN duckdb_tables() USING (table_oid, table_name, database_name)
           WHERE database_name = current_database() AND column_name = ?
           AND table_name != 'transcripts'""",
        [name],
    )
    for table in tables:
        db.execute(f'DELETE FROM "{table}" WHERE {name} IN (SELECT unnest(?::VARCHAR[]))', [values])


def sessions_starting_with(db: Connection, start: str) -> list[str]:
    """An occurrence may be recorded in, or imported from, a session that no harvest has read."""
    query = """SELECT session_id FROM (
                   SELECT session_id FROM sessions UNION SELECT session_id FROM stored_occurrences)
               WHERE starts_with(session_id, ?)"""
    return column(db, query, [start])


def is_forgotten(db: Connection, event: Event, project: str, identity: str) -> bool:
    query = f"""SELECT 1 FROM (SELECT ? AS entry_id, ? AS session_id, ? AS occurred_at) i,
                (SELECT ? AS project, ? AS identity) p WHERE {NOT_FORGOTTEN}"""
    values = [event.entry_id, event.session_id, event.occurred_at, project, identity]
    return not column(db, query, values)
