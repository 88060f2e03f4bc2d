"""Removing history for good, and keeping it from coming back."""

import hashlib
from collections import defaultdict
from datetime import datetime

from msgspec import Struct

from rowen.findings.lifecycle import Findings
from rowen.register import progress
from rowen.register.candidates import load_candidates
from rowen.register.rows import column
from rowen.register.store import Connection

# Which incoming events `i`, from the place `p`, no tombstone keeps out.
NOT_FORGOTTEN = """
    md5(i.entry_id) NOT IN (SELECT digest FROM tombstones WHERE kind = 'entry')
    AND md5(i.session_id) NOT IN (SELECT digest FROM tombstones WHERE kind = 'session')
    AND NOT EXISTS (
        SELECT 1 FROM tombstones t WHERE i.occurred_at < t.before
        AND (t.kind = 'time' OR t.digest IN (md5(p.project), md5(p.identity))))
"""


class Selection(Struct, frozen=True):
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


def select_doomed(db: Connection, selection: Selection) -> Forgotten:
    """Fill the temporary tables `doomed_sessions`, `_events`, `_occurrences` and `_findings`."""
    db.execute(
        """CREATE TEMP TABLE doomed_sessions AS
           SELECT session_id, lineage_id, identity FROM sessions
           WHERE session_id = ? OR project = ? OR ended_at < ?""",
        [selection.session_id, selection.project, selection.before],
    )
    db.execute(
        """CREATE TEMP TABLE doomed_events AS
           SELECT entry_id, entry_id || ':' || block AS event_id FROM stored_events
           WHERE session_id IN (SELECT session_id FROM doomed_sessions) OR occurred_at < ?""",
        [selection.before],
    )
    db.execute(
        """CREATE TEMP TABLE doomed_occurrences AS SELECT finding_id, key FROM stored_occurrences
           WHERE event_id IN (SELECT event_id FROM doomed_events) OR occurred_at < ?
           OR session_id IN (SELECT session_id FROM doomed_sessions) OR session_id = ?""",
        [selection.before, selection.session_id],
    )
    db.execute(
        """CREATE TEMP TABLE doomed_findings AS SELECT id FROM stored_findings
           WHERE project = ? OR id IN (
               SELECT finding_id FROM doomed_occurrences
               EXCEPT SELECT finding_id FROM stored_occurrences
                      ANTI JOIN doomed_occurrences USING (finding_id, key))""",
        [selection.project],
    )
    sessions, events, findings = (
        column(db, f"SELECT count(*) FROM doomed_{name}")[0]
        for name in ("sessions", "events", "findings")
    )
    sharing = column(
        db,
        """SELECT session_id FROM sessions ANTI JOIN doomed_sessions USING (session_id)
           WHERE lineage_id IN (SELECT lineage_id FROM doomed_sessions) ORDER BY 1""",
    )
    return Forgotten(sessions, events, findings, sharing)


def remove_doomed(db: Connection, selection: Selection, now: datetime) -> None:
    add_tombstones(db, selection, now)
    leave_nothing_pending(db)
    weakened = column(db, "SELECT DISTINCT finding_id FROM doomed_occurrences")
    findings = Findings(db, "person")
    gone = set(column(db, "SELECT id FROM doomed_findings"))
    # A merged finding's wording may have come from any of its heir's evidence.
    gone |= {
        finding.id
        for finding in findings.by_id.values()
        if finding.merged_into
        and (heir := findings.get(finding.id))
        and heir.id in {*gone, *weakened}
    }
    db.execute(
        """UPDATE transcripts SET reader_state = '{}'
           WHERE session_id IN (SELECT session_id FROM doomed_sessions);
           DELETE FROM stored_occurrences
           WHERE (finding_id, key) IN (SELECT finding_id, key FROM doomed_occurrences);
           DELETE FROM stored_events WHERE entry_id IN (SELECT entry_id FROM doomed_events)"""
    )
    db.execute(
        "DELETE FROM stored_findings WHERE id IN (SELECT unnest(?::VARCHAR[]))", [list(gone)]
    )
    delete_everywhere(db, "finding_id", list(gone))
    delete_everywhere(db, "event_id", column(db, "SELECT event_id FROM doomed_events"))
    delete_everywhere(db, "session_id", column(db, "SELECT session_id FROM doomed_sessions"))
    delete_everywhere(db, "project", [selection.project] if selection.project else [])
    reword_from_what_is_left(db, [finding_id for finding_id in weakened if finding_id not in gone])


def leave_nothing_pending(db: Connection) -> None:
    """No extractor will ever see the doomed events, so their places in the ledger count as done."""
    ranges: progress.Ranges = defaultdict(list)
    for transcript_id, position in db.execute(
        "SELECT transcript_id, position FROM stored_events SEMI JOIN doomed_events USING (entry_id)"
    ).fetchall():
        ranges[transcript_id].append((position, position + 1))
    progress.mark(db, "detector", ranges)
    progress.mark(db, "model", ranges)


def add_tombstones(db: Connection, selection: Selection, now: datetime) -> None:
    """They hold digests, so that they name nothing."""
    if selection.before:
        # A date in the future must not keep out work that is still to be done.
        db.execute("INSERT INTO tombstones VALUES ('time', '', ?)", [min(selection.before, now)])
    else:
        db.execute(
            "INSERT INTO tombstones SELECT 'session', md5(session_id), NULL FROM doomed_sessions"
        )
    # A fork copies entries into a new session, and some agents give the copies new times.
    db.execute(
        "INSERT INTO tombstones SELECT DISTINCT 'entry', md5(entry_id), NULL FROM doomed_events"
    )
    if selection.project:
        names = {selection.project, *column(db, "SELECT identity FROM doomed_sessions")}
        digests = (hashlib.md5(name.encode(), usedforsecurity=False).hexdigest() for name in names)
        db.executemany(
            "INSERT INTO tombstones VALUES ('project', ?, ?)", [(d, now) for d in digests]
        )


def delete_everywhere(db: Connection, name: str, values: list[str]) -> None:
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


def reword_from_what_is_left(db: Connection, finding_ids: list[str]) -> None:
    """A finding's words may be those of an event that is gone. A person's own words stay."""
    findings = Findings(db, "person")
    left = load_candidates(db, "finding_id IN (SELECT unnest(?::VARCHAR[]))", [finding_ids])
    best = {
        candidate.finding_id: candidate
        for _, candidate in sorted(left, key=lambda pair: (pair[1].origin, pair[1].confidence))
    }
    for finding_id, candidate in best.items():
        finding = findings.by_id[finding_id or ""]
        if finding.tier != "human-reviewed":
            finding.wording, finding.cause = candidate.wording, candidate.cause
        findings.changed(finding, "weakened", "some of its evidence was forgotten")
    findings.save()
