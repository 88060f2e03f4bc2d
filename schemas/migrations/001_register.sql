-- Times are UTC. The views at the end are the public names; the tables hold each fact once.

CREATE TABLE transcripts (
    transcript_id INTEGER NOT NULL,
    path VARCHAR NOT NULL,
    agent VARCHAR NOT NULL,
    session_id VARCHAR,
    size_bytes BIGINT NOT NULL,
    modified_ns BIGINT NOT NULL,
    read_bytes BIGINT NOT NULL,
    fingerprint VARCHAR NOT NULL,
    reader_state VARCHAR NOT NULL USING COMPRESSION zstd,
    event_count INTEGER NOT NULL
);

CREATE TABLE skipped_lines (
    transcript_id INTEGER NOT NULL,
    byte_offset BIGINT NOT NULL,
    reason VARCHAR NOT NULL
);

CREATE TABLE sessions (
    session_id VARCHAR NOT NULL,
    lineage_id VARCHAR NOT NULL,
    project VARCHAR NOT NULL,
    agent VARCHAR NOT NULL,
    directory VARCHAR NOT NULL,
    identity VARCHAR NOT NULL,
    started_at TIMESTAMP NOT NULL,
    ended_at TIMESTAMP NOT NULL,
    goal_id VARCHAR,
    goal_prompt VARCHAR
);

CREATE TABLE stored_events (
    transcript_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    entry_id VARCHAR NOT NULL USING COMPRESSION zstd,
    block INTEGER NOT NULL,
    session_id VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    occurred_at TIMESTAMP NOT NULL,
    text VARCHAR NOT NULL USING COMPRESSION zstd,
    byte_offset BIGINT NOT NULL,
    subagent_id VARCHAR,
    tool VARCHAR,
    action VARCHAR,
    form VARCHAR,
    call_id VARCHAR,
    compact_event_id VARCHAR,
    detail VARCHAR
);

-- Ranges of event positions, end excluded, that an extractor has finished with.
CREATE TABLE progress (
    transcript_id INTEGER NOT NULL,
    extractor VARCHAR NOT NULL,
    start_position INTEGER NOT NULL,
    end_position INTEGER NOT NULL,
    state VARCHAR NOT NULL CHECK (state IN ('done', 'set-aside'))
);

-- How many of a transcript's first events the goal harness had harvested before Rowen came.
CREATE TABLE inherited (
    transcript_id INTEGER NOT NULL,
    event_count INTEGER NOT NULL
);

-- What was forgotten, by MD5 digest: an entry, a session, a project up to a time, or a time.
CREATE TABLE tombstones (
    kind VARCHAR NOT NULL,
    digest VARCHAR NOT NULL,
    before TIMESTAMP
);

-- Work that failed in each of the last `runs` runs that tried it.
CREATE TABLE failures (
    step VARCHAR NOT NULL,
    event_id VARCHAR NOT NULL,
    runs INTEGER NOT NULL,
    reason VARCHAR NOT NULL
);

CREATE TABLE stored_candidates (
    event_id VARCHAR NOT NULL,
    class VARCHAR NOT NULL,
    cause VARCHAR NOT NULL,
    origin VARCHAR NOT NULL,
    session_id VARCHAR NOT NULL,
    occurred_at TIMESTAMP NOT NULL,
    quote VARCHAR NOT NULL USING COMPRESSION zstd,
    title VARCHAR NOT NULL USING COMPRESSION zstd,
    why VARCHAR NOT NULL USING COMPRESSION zstd,
    how_to_apply VARCHAR NOT NULL USING COMPRESSION zstd,
    scope VARCHAR NOT NULL,
    instructive BOOLEAN NOT NULL,
    standing BOOLEAN NOT NULL,
    confidence DOUBLE NOT NULL,
    compact_event_id VARCHAR,
    related_event_ids VARCHAR[] NOT NULL,
    outcome VARCHAR,
    finding_id VARCHAR
);

CREATE TABLE stored_findings (
    id VARCHAR NOT NULL,
    project VARCHAR NOT NULL,
    class VARCHAR NOT NULL,
    cause VARCHAR NOT NULL,
    title VARCHAR NOT NULL,
    why VARCHAR NOT NULL,
    how_to_apply VARCHAR NOT NULL,
    status VARCHAR NOT NULL CHECK (status IN ('open', 'win', 'closed', 'misfiled')),
    tier VARCHAR NOT NULL CHECK (tier IN ('automatic', 'agent-reviewed', 'human-reviewed')),
    scope VARCHAR NOT NULL CHECK (scope IN ('task', 'machine', 'project')),
    instructive BOOLEAN NOT NULL,
    created_at TIMESTAMP NOT NULL,
    closed_at TIMESTAMP,
    status_before_closing VARCHAR,
    reason VARCHAR,
    merged_into VARCHAR,
    -- JSON: what an imported record held beyond these columns.
    imported VARCHAR
);

CREATE TABLE stored_occurrences (
    finding_id VARCHAR NOT NULL,
    -- What makes an occurrence one of a kind: see `occurrence_key` in schemas/findings.py.
    key VARCHAR NOT NULL,
    event_id VARCHAR,
    session_id VARCHAR,
    occurred_at TIMESTAMP,
    quote VARCHAR USING COMPRESSION zstd,
    compact_event_id VARCHAR,
    goal_id VARCHAR,
    goal_prompt VARCHAR,
    imported VARCHAR
);

-- For each open finding, whether its project's agent is told about it, and why.
CREATE TABLE selection (
    finding_id VARCHAR NOT NULL,
    rank INTEGER,
    reason VARCHAR NOT NULL,
    written_in VARCHAR
);

CREATE TABLE history (
    changed_at TIMESTAMP NOT NULL,
    finding_id VARCHAR NOT NULL,
    actor VARCHAR NOT NULL,
    change VARCHAR NOT NULL,
    reason VARCHAR NOT NULL
);

CREATE TABLE runs (
    run_id VARCHAR NOT NULL,
    flow VARCHAR NOT NULL,
    started_at TIMESTAMP NOT NULL,
    ended_at TIMESTAMP NOT NULL,
    outcome VARCHAR NOT NULL,
    summary JSON NOT NULL
);

CREATE TABLE model_calls (
    call_id VARCHAR NOT NULL,
    run_id VARCHAR NOT NULL,
    purpose VARCHAR NOT NULL,
    model VARCHAR NOT NULL,
    called_at TIMESTAMP NOT NULL,
    seconds DOUBLE NOT NULL,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    -- Null when the model's price is unknown.
    cost_usd DOUBLE,
    error VARCHAR
);

CREATE VIEW events AS
SELECT e.entry_id || ':' || e.block AS event_id, e.entry_id, e.session_id, e.subagent_id,
       s.project, t.agent, e.kind, e.occurred_at, e.tool, e.text, t.path, e.byte_offset,
       e.action, e.form, e.call_id, e.compact_event_id, s.lineage_id, e.transcript_id, e.position
FROM stored_events e
JOIN transcripts t USING (transcript_id)
JOIN sessions s ON s.session_id = e.session_id;

CREATE VIEW watermarks AS
SELECT t.path, p.extractor, p.end_position AS events_done, t.event_count
FROM progress p JOIN transcripts t USING (transcript_id)
WHERE p.start_position = 0 AND p.state = 'done';

CREATE VIEW candidates AS
SELECT c.event_id, c.class, c.cause, c.origin, c.outcome, c.finding_id, s.project,
       c.* EXCLUDE (event_id, class, cause, origin, outcome, finding_id)
FROM stored_candidates c JOIN sessions s USING (session_id);

CREATE VIEW occurrences AS
SELECT o.finding_id, o.event_id, o.session_id, o.occurred_at, o.quote, o.compact_event_id,
       coalesce(o.goal_id, s.goal_id) AS goal_id,
       coalesce(o.goal_prompt, s.goal_prompt) AS goal_prompt,
       coalesce(s.lineage_id, o.session_id) AS lineage_id
FROM stored_occurrences o LEFT JOIN sessions s USING (session_id);

CREATE VIEW findings AS
SELECT f.id, f.project, f.class, f.title, f.why, f.how_to_apply, f.status, f.tier,
       o.first_seen, o.last_seen, coalesce(o.tally, 0) AS tally,
       coalesce(o.sessions, 0) AS sessions, f.scope, f.cause, f.created_at, f.closed_at, f.reason
FROM stored_findings f
LEFT JOIN (
    SELECT finding_id, min(occurred_at) AS first_seen, max(occurred_at) AS last_seen,
           count(*) AS tally, count(DISTINCT lineage_id) AS sessions
    FROM occurrences GROUP BY finding_id
) o ON o.finding_id = f.id
WHERE f.merged_into IS NULL;

CREATE VIEW open AS SELECT * FROM findings WHERE status = 'open';
CREATE VIEW wins AS SELECT * FROM findings WHERE status = 'win';
CREATE VIEW closed AS SELECT * FROM findings WHERE status = 'closed';
CREATE VIEW misfiled AS SELECT * FROM findings WHERE status = 'misfiled';

CREATE VIEW active_issues AS
SELECT f.*, s.rank, s.reason AS active_because
FROM open f JOIN selection s ON s.finding_id = f.id
WHERE s.rank IS NOT NULL
ORDER BY f.project, s.rank;
