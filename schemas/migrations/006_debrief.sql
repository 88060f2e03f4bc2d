-- What a file held when Rowen last read or wrote it, as digests: see rowen/exchange/baselines.py.
CREATE TABLE baselines (
    source VARCHAR NOT NULL,
    digests VARCHAR NOT NULL USING COMPRESSION zstd
);

CREATE TABLE stored_preventions (
    finding_id VARCHAR NOT NULL,
    drafted_at TIMESTAMP NOT NULL,
    draft VARCHAR NOT NULL
);

CREATE VIEW preventions AS
SELECT p.* FROM stored_preventions p JOIN stored_findings f ON f.id = p.finding_id
WHERE f.merged_into IS NULL;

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
