"""The figures of a report: what was read and at what cost, and how each session went."""

from datetime import datetime

from rowen.register.rows import grouped, records
from rowen.register.store import Connection
from rowen.schemas.views import Coverage, Mark, SessionSummary, Spend

COVERAGE = """
    SELECT t.agent, count(*) AS transcripts, sum(read_bytes) AS read_bytes,
           sum(event_count) AS events, sum(coalesce(detected, 0)) AS detected,
           sum(coalesce(modelled, 0)) AS modelled, sum(coalesce(set_aside, 0)) AS set_aside,
           sum(coalesce(skipped, 0)) AS skipped_lines
    FROM transcripts t LEFT JOIN sessions s USING (session_id)
    LEFT JOIN (
        SELECT transcript_id,
               sum(size) FILTER (extractor = 'detector' AND state = 'done') AS detected,
               sum(size) FILTER (extractor = 'model' AND state = 'done') AS modelled,
               sum(size) FILTER (state = 'set-aside') AS set_aside
        FROM (SELECT *, end_position - start_position AS size FROM progress) GROUP BY ALL
    ) USING (transcript_id)
    LEFT JOIN (SELECT transcript_id, count(*) AS skipped FROM skipped_lines GROUP BY ALL
              ) USING (transcript_id)
    WHERE s.project = coalesce($1, s.project) OR transcript_id IN (
        -- A store of many sessions has none of its own.
        SELECT transcript_id FROM stored_events JOIN sessions USING (session_id)
        WHERE project = coalesce($1, project)
          AND transcript_id IN (SELECT transcript_id FROM transcripts WHERE session_id IS NULL))
    GROUP BY ALL ORDER BY ALL
"""
SPEND = """
    SELECT model, purpose, count(*) AS calls, count(error) AS failed,
           sum(input_tokens + output_tokens) AS tokens, sum(cost_usd) AS cost_usd,
           count(*) - count(cost_usd) AS unpriced_calls
    FROM model_calls WHERE called_at >= coalesce(?, called_at) GROUP BY ALL ORDER BY ALL
"""
IS_VALID = """coalesce(outcome, '') NOT IN ('noise', 'unsupported', 'leak')
    AND coalesce(finding_id, '') NOT IN (SELECT id FROM stored_findings WHERE status = 'misfiled')
"""
# An event that both a detector and a model saw counts once.
TROUBLE = f"""
    SELECT event_id, any_value(session_id) AS session_id, min(class) AS class,
           arg_min(title, (class, origin)) AS title
    FROM stored_candidates WHERE class IN ('correction', 'friction') AND {IS_VALID}
    GROUP BY event_id
"""
LINEAGES = f"""
    SELECT * FROM (
        SELECT lineage_id, arg_min(project, started_at) AS project, any_value(agent) AS agent,
               min(started_at) AS started_at, sum(coalesce(compactions, 0)) AS compactions,
               sum(coalesce(correction, 0)) AS correction, sum(coalesce(friction, 0)) AS friction
        FROM sessions
        LEFT JOIN (SELECT session_id, count(*) AS compactions FROM stored_events
                   WHERE kind = 'compaction' AND subagent_id IS NULL GROUP BY ALL
                  ) USING (session_id)
        LEFT JOIN (SELECT session_id, count(*) FILTER (class = 'correction') AS correction,
                          count(*) FILTER (class = 'friction') AS friction
                   FROM ({TROUBLE}) GROUP BY ALL) USING (session_id)
        GROUP BY lineage_id)
    WHERE project = coalesce(?, project) ORDER BY started_at, lineage_id
"""
DROPPED = f"""
    SELECT compact_event_id, list(quote ORDER BY said_at) AS quotes
    FROM (SELECT compact_event_id, arg_min(quote, origin) AS quote, min(occurred_at) AS said_at
          FROM stored_candidates WHERE class = 'compact-delta' AND {IS_VALID}
          GROUP BY compact_event_id, event_id)
    GROUP BY compact_event_id
"""
# Placed by their order, since by the clock a night's pause would take up most of the line.
MARKS = f"""
    SELECT lineage_id, place, occurred_at, title, coalesce(class, kind) AS mark,
           if(mark = 'compaction', coalesce(quotes, []), []) AS dropped
    FROM (SELECT lineage_id, event_id, kind, occurred_at, compact_event_id, subagent_id,
                 percent_rank() OVER (PARTITION BY lineage_id
                                      ORDER BY occurred_at, transcript_id, position) AS place
          FROM events WHERE lineage_id IN (SELECT unnest(?::VARCHAR[])))
    LEFT JOIN ({TROUBLE}) USING (event_id) LEFT JOIN ({DROPPED}) USING (compact_event_id)
    WHERE class IS NOT NULL OR (kind IN ('prompt', 'compaction') AND subagent_id IS NULL)
    ORDER BY place
"""


def coverage_by_agent(db: Connection, project: str | None = None) -> list[Coverage]:
    return records(db, Coverage, COVERAGE, [project])


def load_spend(db: Connection, since: datetime | None = None) -> list[Spend]:
    """One row for each model and purpose, over all projects."""
    return records(db, Spend, SPEND, [since])


def session_summaries(db: Connection, project: str | None) -> list[SessionSummary]:
    """One for each lineage, oldest first."""
    return records(db, SessionSummary, LINEAGES, [project])


def marks_by_lineage(db: Connection, lineage_ids: list[str]) -> dict[str, list[Mark]]:
    return grouped(db, Mark, MARKS, [lineage_ids])
