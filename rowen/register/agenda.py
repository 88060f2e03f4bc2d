"""What a debrief reads: findings to review, waiting corrections, and the turns around them."""

import json
from collections import defaultdict

from rowen.register.candidates import load_candidates
from rowen.register.rows import grouped, records
from rowen.register.store import Connection
from rowen.schemas.debrief import Turn
from rowen.schemas.findings import Candidate
from rowen.schemas.views import AgendaFinding, Occurrence

FINDINGS = """
    SELECT f.*, s.rank, s.reason AS selection_reason, s.suggestion_rank, s.conflict,
           s.reversed_by, s.everywhere_rank, g.goal_id, g.goal_prompt,
           e.told, e.told_hits, e.needs_check, p.compactions, p.draft AS prevention,
           coalesce(f.last_seen > coalesce(h.decided_at, f.created_at), false) AS has_news,
           coalesce(h.reopened_at > coalesce(h.decided_at, f.created_at), false) AS has_reopened
    FROM findings f
    JOIN effects e ON e.finding_id = f.id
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
# Most tool results are stored without text, so a wide window is needed to find a few turns.
NEIGHBOURS = """
    WITH nearest AS (
        SELECT cited.event_id, cited.transcript_id, near.position < cited.position AS is_before,
               arg_min(near.position, abs(near.position - cited.position), $2) AS positions
        FROM events cited JOIN stored_events near ON near.transcript_id = cited.transcript_id
             AND near.position BETWEEN cited.position - 20 AND cited.position + 20
        WHERE cited.event_id IN (SELECT unnest($1::JSON::VARCHAR[]))
          AND near.position != cited.position AND near.kind != 'thinking' AND near.text != ''
        GROUP BY ALL)
    SELECT event_id, is_before, kind, tool, text
    FROM (SELECT *, unnest(positions) AS position FROM nearest)
    JOIN stored_events USING (transcript_id, position) ORDER BY position
"""


def agenda_findings(db: Connection, project: str | None, person: str) -> list[AgendaFinding]:
    """Open findings and wins. `person` is the actor whose changes count as decisions."""
    return records(db, AgendaFinding, FINDINGS, [person, project])


def latest_occurrences(
    db: Connection, finding_ids: list[str], sessions: int
) -> dict[str, list[Occurrence]]:
    """By finding: the last occurrence in each of its latest sessions."""
    return grouped(db, Occurrence, LATEST_OCCURRENCES, [json.dumps(finding_ids), sessions])


def waiting_corrections(db: Connection, project: str | None) -> list[tuple[str, Candidate]]:
    return load_candidates(db, WAITING, [project])


def waiting_with_cause(db: Connection, project: str, like: Candidate) -> list[Candidate]:
    condition = "outcome = 'waiting' AND project = ? AND class = ? AND cause = ?"
    return [one for _, one in load_candidates(db, condition, [project, like.class_, like.cause])]


def turns_around(
    db: Connection, event_ids: list[str], most: int
) -> dict[tuple[str | None, bool], list[Turn]]:
    """The `most` nearest on each side: by event, and by whether they came before it."""
    turns: dict[tuple[str | None, bool], list[Turn]] = defaultdict(list)
    # A long list is slow to bind, and JSON is not.
    rows = db.execute(NEIGHBOURS, [json.dumps(event_ids), most]).fetchall() if event_ids else []
    for event_id, is_before, *turn in rows:
        turns[event_id, is_before].append(Turn(*turn))
    return turns
