"""Sessions: their projects, and the lineages that they form."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Literal, NamedTuple

from rowen.projects.joins import Joins, find_joins
from rowen.register.store import Connection


class Place(NamedTuple):
    """A working directory of some sessions."""

    project: str
    directory: str
    identity: str


def join_lineages(db: Connection, sharing: Iterable[tuple[str, str]]) -> None:
    """Put each pair of sessions into one lineage, named after its lowest session id."""
    before = by_session(db, "lineage_id")
    after = before
    for pair in sharing:
        kept, joined = sorted(after.get(session_id, "") for session_id in pair)
        if kept and kept != joined:
            after = {id_: kept if lineage == joined else lineage for id_, lineage in after.items()}
    if moved := [[id_, lineage] for id_, lineage in after.items() if lineage != before[id_]]:
        db.execute(
            """UPDATE sessions SET lineage_id = move[2]
               FROM (SELECT unnest(?::VARCHAR[][]) AS move) WHERE session_id = move[1]""",
            [moved],
        )


def load_places(db: Connection) -> list[Place]:
    rows = db.execute("SELECT DISTINCT project, directory, identity FROM sessions ORDER BY ALL")
    return [Place(*row) for row in rows.fetchall()]


def stored_joins(db: Connection) -> Joins:
    return find_joins((place.directory, place.identity) for place in load_places(db))


def by_session(
    db: Connection, name: Literal["project", "lineage_id", "directory", "identity"]
) -> dict[str, str]:
    """One column of `sessions`, by session id."""
    return dict(db.execute(f"SELECT session_id, {name} FROM sessions").fetchall())


def move_sessions(db: Connection, moves: Mapping[Place, Place]) -> None:
    db.execute(
        """UPDATE sessions SET project = move[4], identity = move[6]
           FROM (SELECT unnest(?::VARCHAR[][]) AS move)
           WHERE project = move[1] AND directory = move[2] AND identity = move[3]""",
        [[[*old, *new] for old, new in moves.items()]],
    )


def last_occurrences(db: Connection) -> dict[str, datetime]:
    """By finding."""
    rows = db.execute("SELECT finding_id, max(occurred_at) FROM stored_occurrences GROUP BY 1")
    return dict(rows.fetchall())


def evidence_sessions(db: Connection) -> list[tuple[str, str]]:
    """The finding and session of each occurrence, oldest first."""
    return db.execute(
        "SELECT finding_id, session_id FROM stored_occurrences ORDER BY occurred_at, key"
    ).fetchall()


def release_moved_evidence(db: Connection) -> None:
    """Evidence that is now another project's is consolidated again, there. So is what waits."""
    db.execute(
        """DELETE FROM stored_occurrences o USING stored_findings f, sessions s
           WHERE f.id = o.finding_id AND s.session_id = o.session_id AND s.project != f.project
           AND f.project != '*' AND o.imported IS NULL;
           UPDATE stored_candidates c SET outcome = NULL, finding_id = NULL
           FROM stored_findings f, sessions s
           WHERE f.id = c.finding_id AND s.session_id = c.session_id AND s.project != f.project
           AND f.project != '*';
           UPDATE stored_candidates SET outcome = NULL
           WHERE outcome = 'waiting' AND origin = 'detector'"""
    )
