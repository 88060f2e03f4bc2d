"""The table `selection`, what it is chosen from, and what is exported for the hook."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import asdict

from rowen.register.rows import insert, records
from rowen.register.store import Connection
from rowen.schemas.views import ActiveIssue, Choice, OpenFinding

# Findings and lineages stand in one line, latest first, so that a running count serves them all.
OPEN_FINDINGS = """
    WITH moments AS (
        SELECT id, project, class, title, how_to_apply, tier, scope, sessions, last_seen,
               last_seen AS moment FROM open
        UNION ALL BY NAME
        SELECT lineage_id, project, min(started_at) AS moment FROM sessions GROUP BY ALL
    ), counted AS (
        SELECT * EXCLUDE (lineage_id, moment), count(lineage_id) OVER (
            PARTITION BY project ORDER BY moment DESC NULLS FIRST, id NULLS LAST
            ROWS UNBOUNDED PRECEDING) AS quiet_sessions
        FROM moments
    )
    SELECT counted.*, f.instructive FROM counted JOIN stored_findings f USING (id)
"""
# A session inherits what was said in its lineage before it forked, but not a sibling fork's turns.
DROPPED = """
    SELECT s.project, s.session_id, c.how_to_apply
    FROM stored_candidates c
    JOIN sessions speaker USING (session_id)
    JOIN sessions s ON s.lineage_id = speaker.lineage_id AND s.project = speaker.project
    LEFT JOIN (SELECT session_id, min(occurred_at) AS forked_at FROM stored_events GROUP BY ALL) own
         ON own.session_id = s.session_id
    LEFT JOIN stored_findings f ON f.id = c.finding_id
    WHERE c.class = 'compact-delta' AND c.outcome NOT IN ('noise', 'unsupported', 'leak')
          AND (s.session_id = c.session_id OR c.occurred_at <= coalesce(forked_at, s.ended_at))
          AND coalesce(f.status, 'open') = 'open'
          -- A question means nothing without the turn that it answered.
          AND NOT ends_with(c.how_to_apply, '?”')
    GROUP BY ALL ORDER BY max(c.confidence) DESC, max(c.occurred_at) DESC, c.how_to_apply
"""


def open_findings(db: Connection) -> list[OpenFinding]:
    return records(db, OpenFinding, OPEN_FINDINGS)


def project_directories(db: Connection) -> dict[str, list[str]]:
    """The working directories of each project that has an open finding."""
    rows = db.execute(
        """SELECT project, list(DISTINCT directory) FROM sessions
           WHERE project IN (SELECT project FROM stored_findings WHERE status = 'open')
           GROUP BY project"""
    )
    return dict(rows.fetchall())


def load_selection(db: Connection) -> list[Choice]:
    return records(db, Choice, "FROM selection ORDER BY finding_id")


def save_selection(db: Connection, choices: Iterable[Choice]) -> None:
    db.execute("DELETE FROM selection")
    insert(db, "selection", map(asdict, choices))


def load_active_issues(db: Connection) -> list[ActiveIssue]:
    query = "SELECT *, 'issue' AS kind FROM active_issues ORDER BY project, rank"
    return records(db, ActiveIssue, query)


def dropped_decisions(db: Connection) -> dict[str, dict[str, list[str]]]:
    """What summaries left out, by project and session: the surest first, then the latest."""
    decisions: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for project, session_id, advice in db.execute(DROPPED).fetchall():
        decisions[project][session_id].append(advice)
    return decisions
