"""Redacting stored text again, after the redaction has changed."""

import json
import re
from collections.abc import Iterator
from typing import Any

from rowen.files.versions import redaction_version
from rowen.privacy.names import Hint, hint_of
from rowen.privacy.secrets import REDACTED, redact, redact_all, redact_part, secrets_in
from rowen.privacy.values import Look, look_of
from rowen.register.rows import column, insert
from rowen.register.store import Connection

BATCH_ROWS = 2048
# These join rows, or lead to files: changed, they would lose what they point to.
IDENTIFIER = re.compile(
    r"(?:.*_)?(?:ids?|version|digests?)|key|path|project|directory|identity|fingerprint|stamp"
    r"|merged_into|head|since|reference|branch|store|location|target|source|definition"
)
EVENTS = ("stored_events", "text")
QUOTES = (("stored_candidates", "quote"), ("stored_occurrences", "quote"))


def is_redaction_current(db: Connection) -> bool:
    return column(db, "SELECT version FROM redaction") == [redaction_version()]


def older_backups(db: Connection) -> list[str]:
    return column(db, "SELECT unnest(older_backups) FROM redaction")


def redact_stored(db: Connection, backups: list[str]) -> bool:
    """Redact every text column, and say whether any changed. Old bytes stay until a rebuild."""
    events, known = {}, set()
    for rows in _batches(db, "SELECT rowid, text FROM stored_events"):
        for (row, old), new in zip(rows, redact_all([text for _, text in rows]), strict=True):
            if new != old:
                events[row] = new
                known.update(secrets_in(old))
    redactor = Redactor(known)
    changed = sum(_update(db, *place, _quotes(db, place[0], redactor)) for place in QUOTES)
    changed += _update(db, *EVENTS, events)
    for table, name in _text_columns(db):
        query = f'SELECT list(rowid), "{name}" FROM "{table}" WHERE "{name}" IS NOT NULL GROUP BY 2'
        changes: dict[int, Any] = {}
        for rows in _batches(db, query):
            for numbers, old in rows:
                if (new := redactor.value(old)) != old:
                    changes.update(dict.fromkeys(numbers, new))
        changed += _update(db, table, name, changes)
    db.execute("UPDATE redaction SET version = ?", [redaction_version()])
    if changed:
        db.execute("UPDATE redaction SET older_backups = ?", [backups])
    return bool(changed)


class Redactor:
    """Also hides the events' secrets, which a finding may repeat without their names."""

    def __init__(self, known: set[str]) -> None:
        distinct = (secret for secret in known if look_of(secret, True) >= Look.MIXED)
        self.known = sorted(distinct, key=lambda secret: (-len(secret), secret))

    def text(self, text: str) -> str:
        text = redact(text)
        for secret in self.known:
            text = text.replace(secret, REDACTED)
        return text

    def value(self, value: Any, key: str = "") -> Any:
        """Text, a list, or JSON, which stays valid."""
        if isinstance(value, dict):
            return {name: self.value(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if not isinstance(value, str):
            return value
        if (parsed := _parsed(value)) is not None:
            return value if (new := self.value(parsed)) == parsed else json.dumps(new)
        text = self.text(value)
        if text == value and hint_of(key) > Hint.WEAK and secrets_in(f'"{key}": "{value}"'):
            return REDACTED
        return text


def _parsed(text: str) -> Any:
    try:
        return json.loads(text) if text.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _quotes(db: Connection, table: str, redactor: Redactor) -> dict[int, str]:
    """A quote loses just what its event loses, so that it is still found there."""
    query = f"""SELECT q.rowid, q.quote, e.text FROM {table} q
                LEFT JOIN stored_events e ON q.event_id = e.entry_id || ':' || e.block
                WHERE q.quote != ''"""
    changes = {}
    for rows in _batches(db, query):
        for row, old, event in rows:
            new = redact_part(old, event) if event and old in event else redactor.text(old)
            if new != old:
                changes[row] = new
    return changes


def _text_columns(db: Connection) -> list[tuple[str, str]]:
    """Asks the catalogue, so that no new table can be overlooked."""
    found = db.execute(
        """SELECT table_name, column_name FROM duckdb_columns()
           JOIN duckdb_tables() USING (table_oid, table_name, database_name)
           WHERE database_name = current_database()
           AND data_type IN ('VARCHAR', 'VARCHAR[]', 'JSON')"""
    ).fetchall()
    return [
        one for one in found if one not in (EVENTS, *QUOTES) and not IDENTIFIER.fullmatch(one[1])
    ]


def _batches(db: Connection, query: str) -> Iterator[list[Any]]:
    result = db.execute(query)
    while rows := result.fetchmany(BATCH_ROWS):
        yield rows


def _update(db: Connection, table: str, name: str, changes: dict[int, Any]) -> int:
    if changes:
        db.execute(
            f"""CREATE TEMP TABLE changes AS
                SELECT rowid AS n, "{name}" AS new FROM "{table}" LIMIT 0"""
        )
        insert(db, "changes", ({"n": row, "new": new} for row, new in changes.items()))
        db.execute(
            f"""UPDATE "{table}" t SET "{name}" = c.new FROM changes c WHERE t.rowid = c.n;
                DROP TABLE changes"""
        )
    return len(changes)
