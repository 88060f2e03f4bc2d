-- What a file held when Rowen last read or wrote it, as digests: see rowen/exchange/baselines.py.
CREATE TABLE baselines (
    source VARCHAR NOT NULL,
    digests VARCHAR NOT NULL USING COMPRESSION zstd
);

-- An imported record can know a lineage, or a first and last sighting, that no stored event shows.
CREATE OR REPLACE VIEW occurrences AS
SELECT o.finding_id, o.event_id, o.session_id, o.occurred_at, o.quote, o.compact_event_id,
       coalesce(o.goal_id, s.goal_id) AS goal_id,
       coalesce(o.goal_prompt, s.goal_prompt) AS goal_prompt,
       coalesce(s.lineage_id, json_extract_string(o.imported, 'lineage_id'), o.session_id)
           AS lineage_id
FROM stored_occurrences o LEFT JOIN sessions s USING (session_id);

CREATE OR REPLACE VIEW findings AS
SELECT f.id, f.project, f.class, f.title, f.why, f.how_to_apply, f.status, f.tier,
       least(o.first_seen, json_extract_string(f.imported, 'first_seen')::TIMESTAMP) AS first_seen,
       greatest(o.last_seen, json_extract_string(f.imported, 'last_seen')::TIMESTAMP) AS last_seen,
       coalesce(o.tally, 0) AS tally, coalesce(o.sessions, 0) AS sessions,
       f.scope, f.cause, f.created_at, f.closed_at, f.reason
FROM stored_findings f
LEFT JOIN (
    SELECT finding_id, min(occurred_at) AS first_seen, max(occurred_at) AS last_seen,
           count(*) AS tally, count(DISTINCT lineage_id) AS sessions
    FROM occurrences GROUP BY finding_id
) o ON o.finding_id = f.id
WHERE f.merged_into IS NULL;

-- A finding that recurs across three compactions will not be cured by saying it once more.
CREATE VIEW preventions AS
SELECT f.id AS finding_id, f.project, o.compactions,
       CASE WHEN s.written_in IS NOT NULL
            THEN 'The rules already say it. Add a hook, lint rule or test that enforces this: '
            WHEN f.class IN ('correction', 'compact-delta')
            THEN 'Add this line to CLAUDE.md or AGENTS.md, which outlasts a compaction: '
            WHEN f.class = 'blocked-question'
            THEN 'Settle this in the goal prompt, so that the agent need not ask: '
            ELSE 'Remove the cause from the setup, or add a hook that stops the step and says: '
       END || coalesce(nullif(f.how_to_apply, ''), f.title) AS draft
FROM stored_findings f
JOIN (SELECT finding_id, count(DISTINCT compact_event_id) AS compactions
      FROM stored_occurrences GROUP BY finding_id) o ON o.finding_id = f.id
LEFT JOIN selection s ON s.finding_id = f.id
WHERE f.status = 'open' AND f.class != 'injection-attempt' AND o.compactions >= 3;
