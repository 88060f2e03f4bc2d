"""What `rowen evolve` keeps in the register."""

from collections.abc import Sequence
from datetime import datetime

from rowen import clock
from rowen.register.rows import Row, column, insert, select
from rowen.register.store import Connection
from rowen.schemas.evolve import Proposal
from rowen.schemas.runs import Run

# A transcript does not say when a skill ends, so it counts as in use for this many prompts.
PROMPTS_IN_A_SKILL = 3
CORRECTIONS_IN_SKILLS = r"""
    WITH said AS MATERIALIZED (
        SELECT event_id, transcript_id, session_id, position, occurred_at, text FROM typed_turns
        WHERE project = $1 AND text NOT LIKE '/%' AND event_id IN (
            SELECT event_id FROM stored_candidates
            WHERE class = 'correction' OR class = 'instruction' AND standing
        ) AND event_id NOT IN (
            SELECT event_id FROM stored_candidates c
            LEFT JOIN stored_findings f ON f.id = c.finding_id
            WHERE c.class IN ('correction', 'instruction') AND (
                outcome IN ('noise', 'leak') OR status != 'open' OR tier = 'human-reviewed'))
    ), steps AS MATERIALIZED (
        SELECT transcript_id, session_id, position, kind, tool, text,
               count(*) FILTER (kind = 'prompt')
                   OVER (PARTITION BY transcript_id, session_id ORDER BY position) AS prompts,
               CASE WHEN kind = 'prompt' THEN regexp_extract(text, '^/([^\s/]+)(\s|$)', 1)
                    WHEN (calls ->> '$[0][0]') = 'skill'
                    THEN coalesce(nullif(calls ->> '$[0][1]', ''), text) END AS skill
        FROM stored_events
        WHERE kind IN ('prompt', 'reply', 'tool_call') AND subagent_id IS NULL
          AND transcript_id IN (SELECT transcript_id FROM said)
    )
    SELECT said.* EXCLUDE (session_id), start.skill, act.text AS before,
           start.skill IN (SELECT skill FROM steps WHERE kind = 'tool_call' AND skill != '')
               AS is_surely_a_skill
    FROM said JOIN steps turn USING (transcript_id, position)
    ASOF JOIN (FROM steps WHERE skill != '') start
        ON start.transcript_id = said.transcript_id AND start.session_id = said.session_id
        AND start.position < said.position
    ASOF LEFT JOIN (FROM steps WHERE kind != 'prompt') act
        ON act.transcript_id = said.transcript_id AND act.session_id = said.session_id
        AND act.position < said.position
    WHERE turn.prompts - start.prompts <= $2
    ORDER BY said.occurred_at DESC, event_id
"""


def corrections_in_skills(db: Connection, project: str) -> list[Row]:
    """Newest first, and none that a person has decided on."""
    return select(db, CORRECTIONS_IN_SKILLS, [project, PROMPTS_IN_A_SKILL])


def findings_only_from(db: Connection, event_ids: Sequence[str]) -> list[str]:
    """The findings that have no evidence but what the person said in these events."""
    query = """SELECT finding_id FROM stored_candidates
               WHERE class IN ('correction', 'instruction') AND finding_id IS NOT NULL
               GROUP BY ALL HAVING bool_and(list_contains(?::VARCHAR[], event_id)) ORDER BY ALL"""
    return column(db, query, [event_ids])


def promoted_lessons(db: Connection, project: str) -> list[Row]:
    query = """SELECT id, how_to_apply, why, coalesce(last_seen, created_at) AS seen_at FROM open
               WHERE project = ? AND tier = 'human-reviewed' ORDER BY id"""
    return select(db, query, [project])


def agents_in(db: Connection, project: str) -> list[str]:
    return column(db, "SELECT DISTINCT agent FROM events WHERE project = ? ORDER BY 1", [project])


def sources_done(db: Connection, project: str) -> set[str]:
    return set(column(db, "SELECT key FROM evolve_sources WHERE project = ?", [project]))


def mark_sources_done(db: Connection, project: str, keys: Sequence[str]) -> None:
    query = "INSERT OR IGNORE INTO evolve_sources SELECT DISTINCT ?, unnest(?::VARCHAR[])"
    db.execute(query, [project, keys])


def rejected_proposals(db: Connection, root: str) -> list[Row]:
    query = """SELECT DISTINCT pattern, coalesce(reason, '') AS reason,
                      coalesce(effect, '') AS effect
               FROM evolve_decisions WHERE project = ? AND decision = 'rejected' ORDER BY ALL"""
    return select(db, query, [root])


def record_expired_feedback(
    db: Connection, project: str, feedback: Sequence[tuple[datetime | None, str, str]]
) -> None:
    """Each piece of feedback is its time, its slug and its text."""
    rows = [(project, *each) for each in feedback]
    db.executemany("INSERT OR IGNORE INTO expired_feedback VALUES (?, ?, ?, ?)", rows)


def record_proposal(db: Connection, run: Run, project: str, proposal: Proposal) -> None:
    """One row for each of the proposal's writes."""
    rows = [
        {
            "run_id": run.id,
            "decided_at": clock.now(),
            "project": project,
            "pattern": proposal.pattern,
            "operation": write.operation,
            "target": write.target,
            "text": write.text,
            "evidence": proposal.evidence,
            "risk": proposal.risk,
            "confidence": proposal.confidence,
            "decision": proposal.outcome,
            "reason": proposal.reason,
            "effect": proposal.effect,
        }
        for write in proposal.writes
    ]
    insert(db, "evolve_decisions", rows)
