"""How much of the transcripts has been read, by what, and at what cost."""

from rowen.register.rows import records
from rowen.register.store import Connection
from rowen.schemas.views import Coverage, Spend

COVERAGE = """
    SELECT t.agent, count(*) AS transcripts, sum(read_bytes) AS read_bytes,
           sum(event_count) AS events, sum(coalesce(detected, 0)) AS detected,
           sum(coalesce(modelled, 0)) AS modelled, sum(coalesce(set_aside, 0)) AS set_aside,
           sum(coalesce(skipped, 0)) AS skipped_lines
    FROM transcripts t JOIN sessions s USING (session_id)
    LEFT JOIN (
        SELECT transcript_id,
               sum(size) FILTER (extractor = 'detector' AND state = 'done') AS detected,
               sum(size) FILTER (extractor = 'model' AND state = 'done') AS modelled,
               sum(size) FILTER (state = 'set-aside') AS set_aside
        FROM (SELECT *, end_position - start_position AS size FROM progress) GROUP BY ALL
    ) USING (transcript_id)
    LEFT JOIN (SELECT transcript_id, count(*) AS skipped FROM skipped_lines GROUP BY ALL
              ) USING (transcript_id)
    WHERE s.project = coalesce(?, s.project) GROUP BY ALL ORDER BY ALL
"""
SPEND = """
    SELECT model, purpose, count(*) AS calls, count(error) AS failed,
           sum(input_tokens + output_tokens) AS tokens, sum(cost_usd) AS cost_usd,
           count(*) - count(cost_usd) AS unpriced_calls
    FROM model_calls GROUP BY ALL ORDER BY ALL
"""


def coverage_by_agent(db: Connection, project: str | None = None) -> list[Coverage]:
    return records(db, Coverage, COVERAGE, [project])


def load_spend(db: Connection) -> list[Spend]:
    """One row for each model and purpose, over all projects."""
    return records(db, Spend, SPEND)
