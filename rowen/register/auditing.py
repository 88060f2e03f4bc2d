"""What was said and run in a project, for the audit of its rules files."""

from datetime import datetime

from msgspec import Struct

from rowen.register.rows import column, records
from rowen.register.store import Connection


class Said(Struct):
    """A person's turn, or the words in one from which a model drew a `lesson`."""

    event_id: str
    session_id: str
    lineage_id: str
    occurred_at: datetime
    text: str
    lesson: str = ""
    finding_id: str | None = None


class Run(Struct):
    """A shell call that was not refused. The output of one that went well is not kept."""

    event_id: str
    session_id: str
    lineage_id: str
    occurred_at: datetime
    line: str
    output: str
    is_error: bool
    is_elsewhere: bool
    """The shell had left the folder in which the session began."""


def directories(db: Connection, project: str) -> list[str]:
    """The most used first."""
    return column(
        db,
        """SELECT directory FROM sessions WHERE project = ?
           GROUP BY directory ORDER BY count(*) DESC, directory""",
        [project],
    )


def count_sessions(db: Connection, project: str) -> int:
    return int(column(db, "SELECT count(*) FROM sessions WHERE project = ?", [project])[0])


def load_said(db: Connection, project: str, since: datetime) -> list[Said]:
    """Oldest first. Commands and answers follow a script, so they are left out."""
    return records(
        db,
        Said,
        """WITH turns AS (
               FROM typed_turns WHERE project = ? AND occurred_at > ?
                AND coalesce(form, '') NOT IN ('command', 'answer'))
           SELECT event_id, session_id, lineage_id, occurred_at, text,
                  '' AS lesson, NULL AS finding_id
           FROM turns
           UNION ALL
           SELECT t.event_id, t.session_id, t.lineage_id, t.occurred_at, c.quote,
                  c.how_to_apply, c.finding_id
           FROM stored_candidates c JOIN turns t USING (event_id)
           JOIN stored_findings f ON f.id = c.finding_id
           WHERE c.origin = 'model' AND c.class IN ('instruction', 'correction')
             AND c.how_to_apply != '' AND c.scope IS DISTINCT FROM 'task'
             AND f.status != 'misfiled'
           ORDER BY occurred_at, event_id, lesson DESC""",
        [project, since],
    )


def load_runs(db: Connection, project: str, since: datetime) -> list[Run]:
    """Oldest first."""
    return records(
        db,
        Run,
        """SELECT c.entry_id || ':' || c.block AS event_id, c.session_id, s.lineage_id,
                  c.occurred_at, c.text AS line, coalesce(r.text, '') AS output,
                  coalesce(r.kind = 'tool_error', false) AS is_error,
                  coalesce(c.directory != s.directory, false) AS is_elsewhere
           FROM stored_events c JOIN sessions s USING (session_id)
           LEFT JOIN stored_events r ON r.call_id = c.entry_id || ':' || c.block
                AND r.kind IN ('tool_result', 'tool_error', 'rejection')
           WHERE s.project = ? AND c.occurred_at > ? AND c.kind = 'tool_call'
             AND c.action = 'shell' AND r.kind IS DISTINCT FROM 'rejection'
           ORDER BY c.occurred_at, c.position""",
        [project, since],
    )
