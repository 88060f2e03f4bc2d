"""What a debrief reads: findings to review, and waiting corrections."""

import json

from rowen.register.candidates import load_candidates
from rowen.register.effects import is_anyone_told
from rowen.register.rows import grouped, records
from rowen.register.store import Connection
from rowen.schemas.debrief import Sibling
from rowen.schemas.findings import Candidate
from rowen.schemas.views import AgendaFinding, FindingView, Occurrence

FINDINGS = """
    SELECT f.*, s.rank, s.reason AS selection_reason, s.suggestion_rank, s.conflict,
           s.reversed_by, s.everywhere_rank, g.goal_id, g.goal_prompt,
           e.told, e.told_hits, e.needs_check, p.compactions, p.draft AS prevention,
           coalesce(f.last_seen > coalesce(h.decided_at, f.created_at), false) AS has_news,
           coalesce(h.reopened_at > coalesce(h.decided_at, f.created_at), false) AS has_reopened
    FROM findings f
    JOIN {effects} e ON e.finding_id = f.id
    LEFT JOIN selection s ON s.finding_id = f.id
    LEFT JOIN preventions p ON p.finding_id = f.id
    LEFT JOIN (SELECT * FROM occurrences WHERE goal_id IS NOT NULL
               QUALIFY row_number() OVER (PARTITION BY finding_id ORDER BY occurred_at DESC) = 1
              ) g ON g.finding_id = f.id
    LEFT JOIN (SELECT finding_id, max(changed_at) FILTER (actor = ?) AS decided_at,
                      max(changed_at) FILTER (change = 'reopened') AS reopened_at
               FROM standing_history GROUP BY finding_id) h ON h.finding_id = f.id
    WHERE f.status IN ('open', 'win') AND f.project = coalesce(?, f.project)
    ORDER BY f.sessions DESC, f.last_seen DESC, f.id
"""
NO_EFFECTS = """
    (SELECT id AS finding_id, 0 AS told, 0 AS told_hits, false AS needs_check FROM stored_findings)
"""
LATEST_OCCURRENCES = """
    SELECT * FROM (
        SELECT * FROM occurrences WHERE finding_id IN (SELECT unnest(?::JSON::VARCHAR[]))
        QUALIFY row_number() OVER (
            PARTITION BY finding_id, lineage_id ORDER BY occurred_at DESC, event_id) = 1)
    QUALIFY row_number() OVER (
        PARTITION BY finding_id ORDER BY quote IS NULL, occurred_at DESC, event_id) <= ?
    ORDER BY occurred_at DESC
"""
WAITING = """
    outcome = 'waiting' AND class = 'correction' AND project = coalesce(?, project)
    AND event_id NOT IN (SELECT key FROM stored_occurrences)
"""


def agenda_findings(db: Connection, project: str | None, person: str) -> list[AgendaFinding]:
    """Open findings and wins. `person` is the actor whose changes count as decisions."""
    query = FINDINGS.format(effects="effects" if is_anyone_told(db) else NO_EFFECTS)
    return records(db, AgendaFinding, query, [person, project])


def latest_occurrences(
    db: Connection, finding_ids: list[str], sessions: int
) -> dict[str, list[Occurrence]]:
    """By finding: the last occurrence in each of its latest sessions."""
    return grouped(db, Occurrence, LATEST_OCCURRENCES, [json.dumps(finding_ids), sessions])


def siblings(db: Connection, finding: FindingView) -> list[Sibling]:
    """Those that are told first, then those that are suggested."""
    query = """SELECT id AS finding_id, title, how_to_apply, status
               FROM stored_findings LEFT JOIN selection s ON s.finding_id = id
               WHERE project = ? AND id != ? AND merged_into IS NULL
               ORDER BY s.rank, s.suggestion_rank, id"""
    return records(db, Sibling, query, [finding.project, finding.id])


def waiting_corrections(db: Connection, project: str | None) -> list[tuple[str, Candidate]]:
    return load_candidates(db, WAITING, [project])


def waiting_with_cause(db: Connection, project: str, like: Candidate) -> list[Candidate]:
    condition = "outcome = 'waiting' AND project = ? AND class = ? AND cause = ?"
    return [one for _, one in load_candidates(db, condition, [project, like.class_, like.cause])]
