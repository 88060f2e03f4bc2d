"""What drafting a guard reads: the findings to draft for, and which calls failed."""

from msgspec import Struct

from rowen.register.rows import column, records
from rowen.register.store import Connection
from rowen.schemas.guards import StoredGuard


class Subject(Struct, frozen=True):
    """A finding, as drafting sees it."""

    id: str
    project: str
    title: str
    rule: str
    status: str
    is_lesson: bool
    has_hint: bool
    version: str
    """Changes when the finding is reworded or comes up in another session."""
    is_due: bool
    """It is told, has no guard, and has not been tried in this version."""


SUBJECTS = """
    WITH tried AS (
        SELECT unnest(json_extract_string(summary, '$.tried[*]')) AS version
        FROM runs WHERE flow = 'guards')
    SELECT id, project, title, coalesce(nullif(how_to_apply, ''), title) AS rule, status,
           class IN ('instruction', 'correction', 'compact-delta') OR tier = 'human-reviewed'
               AS is_lesson,
           id IN (SELECT finding_id FROM hints) AS has_hint,
           md5(concat_ws(' ', id, rule, sessions)) AS version,
           EXISTS (FROM stored_advice WHERE finding_id = f.id)
               AND NOT EXISTS (FROM guards WHERE finding_id = f.id)
               AND version NOT IN (FROM tried) AS is_due
    FROM findings f ORDER BY project, sessions DESC, first_seen, id
"""


def load_subjects(db: Connection) -> list[Subject]:
    """By project, those of most sessions first."""
    return records(db, Subject, SUBJECTS)


def guards_on_offer(db: Connection) -> list[StoredGuard]:
    """Each finding's newest guard, if that is off, could be turned on, and was not turned off."""
    query = """FROM guards JOIN (SELECT id, project, is_declined FROM stored_guards)
                   USING (id, project)
               WHERE finding_id IS NOT NULL
               QUALIFY row_number() OVER (PARTITION BY finding_id ORDER BY added_at DESC, id) = 1
                   AND NOT enabled AND suspended_because IS NULL AND is_declined IS NOT true"""
    return records(db, StoredGuard, query)


def failed_calls(db: Connection) -> set[str]:
    """The calls that failed or never ran. A pipe can hide a failure that a detector has seen."""
    query = """SELECT call_id FROM events WHERE kind IN ('tool_error', 'rejection')
               OR event_id IN (SELECT event_id FROM stored_candidates WHERE class = 'friction')"""
    return set(column(db, query))
