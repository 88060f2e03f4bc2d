-- What `rowen evolve` has dealt with from outside the trace, which marks its own entries.
CREATE TABLE evolve_sources (
    project VARCHAR NOT NULL,
    key VARCHAR NOT NULL,
    PRIMARY KEY (project, key)
);
