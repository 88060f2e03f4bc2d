-- What `rowen learnings` decided about each candidate and convention.
CREATE TABLE learning_decisions (
    run_id VARCHAR NOT NULL,
    decided_at TIMESTAMP NOT NULL,
    store VARCHAR NOT NULL,
    skill VARCHAR,
    -- `candidate` or `convention`.
    subject VARCHAR NOT NULL,
    entry_id VARCHAR NOT NULL,
    slug VARCHAR NOT NULL,
    text VARCHAR NOT NULL,
    verdict VARCHAR,
    disposition VARCHAR NOT NULL,
    -- `verifier`, `person` or `expiry`.
    decided_by VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    preference VARCHAR,
    ttl VARCHAR
);

-- What became of each proposal of `rowen evolve`.
CREATE TABLE evolve_decisions (
    run_id VARCHAR NOT NULL,
    decided_at TIMESTAMP NOT NULL,
    project VARCHAR NOT NULL,
    pattern VARCHAR NOT NULL,
    operation VARCHAR NOT NULL,
    target VARCHAR NOT NULL,
    text VARCHAR NOT NULL,
    evidence VARCHAR[] NOT NULL,
    risk VARCHAR NOT NULL,
    confidence VARCHAR NOT NULL,
    decision VARCHAR NOT NULL,
    reason VARCHAR,
    effect VARCHAR
);

-- Feedback whose trace entry expired before anyone reviewed it.
CREATE TABLE expired_feedback (
    project VARCHAR NOT NULL,
    captured_at TIMESTAMP NOT NULL,
    slug VARCHAR NOT NULL,
    text VARCHAR NOT NULL,
    PRIMARY KEY (project, captured_at, slug)
);
