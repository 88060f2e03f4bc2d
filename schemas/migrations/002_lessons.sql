-- `rowen lessons`: its runs, the verdict on each signal, and the orders it did not follow.

CREATE TABLE lesson_runs (
    run_id VARCHAR NOT NULL,
    project VARCHAR NOT NULL,
    started_at TIMESTAMP NOT NULL,
    trigger VARCHAR NOT NULL,
    since VARCHAR,
    head VARCHAR,
    commits INTEGER NOT NULL,
    signals INTEGER NOT NULL,
    drafts INTEGER NOT NULL,
    outcome VARCHAR NOT NULL,
    branch VARCHAR,
    pull_request VARCHAR
);

CREATE TABLE lesson_verdicts (
    run_id VARCHAR NOT NULL,
    project VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    reference VARCHAR NOT NULL,
    keyword VARCHAR NOT NULL,
    subject VARCHAR NOT NULL,
    verdict VARCHAR NOT NULL,
    kind VARCHAR,
    place VARCHAR,
    root_cause VARCHAR,
    detection VARCHAR,
    confidence VARCHAR,
    store VARCHAR,
    location VARCHAR,
    quote VARCHAR,
    draft VARCHAR,
    reason VARCHAR
);

CREATE TABLE lesson_findings (
    run_id VARCHAR NOT NULL,
    project VARCHAR NOT NULL,
    class VARCHAR NOT NULL,
    reference VARCHAR NOT NULL,
    quote VARCHAR NOT NULL
);
