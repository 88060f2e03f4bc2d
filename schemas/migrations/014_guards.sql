-- Guards, their firings, and what a backtest needs of each call.

-- The table is made anew, since only then can a column's compression be set. Left to choose,
-- DuckDB at times stores a column of few values in ten times the room.
CREATE TABLE events_with_calls (
    transcript_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    entry_id VARCHAR NOT NULL USING COMPRESSION zstd,
    block INTEGER NOT NULL,
    session_id VARCHAR NOT NULL USING COMPRESSION dictionary,
    kind VARCHAR NOT NULL USING COMPRESSION dictionary,
    occurred_at TIMESTAMP NOT NULL,
    text VARCHAR NOT NULL USING COMPRESSION zstd,
    byte_offset BIGINT NOT NULL,
    subagent_id VARCHAR USING COMPRESSION dictionary,
    tool VARCHAR USING COMPRESSION dictionary,
    action VARCHAR USING COMPRESSION dictionary,
    form VARCHAR USING COMPRESSION dictionary,
    call_id VARCHAR,
    compact_event_id VARCHAR,
    detail VARCHAR,
    -- JSON: what a call does, where its `text` does not say it all.
    calls VARCHAR USING COMPRESSION zstd,
    -- Where a call was made, if the transcript says.
    directory VARCHAR USING COMPRESSION dictionary,
    branch VARCHAR USING COMPRESSION dictionary
);
INSERT INTO events_with_calls BY NAME FROM stored_events;
DROP TABLE stored_events;
ALTER TABLE events_with_calls RENAME TO stored_events;

-- One row for each id in a project. The project `*` stands for all.
CREATE TABLE stored_guards (
    id VARCHAR NOT NULL,
    project VARCHAR NOT NULL,
    finding_id VARCHAR,
    -- TOML, as in a guard file. `moment` and `say` are taken from it, for `advice`.
    definition VARCHAR NOT NULL,
    moment VARCHAR NOT NULL CHECK (moment IN ('call', 'stop')),
    say VARCHAR NOT NULL,
    added_at TIMESTAMP NOT NULL,
    -- When a person turned it on; null while it is off.
    turned_on_at TIMESTAMP
);

-- Each time that a hook spoke at a call, a stop or an error. A hint has no guard.
CREATE TABLE firings (
    guard_id VARCHAR,
    session_id VARCHAR NOT NULL,
    fired_at TIMESTAMP NOT NULL,
    action VARCHAR NOT NULL,
    moment VARCHAR NOT NULL,
    finding_id VARCHAR,
    project VARCHAR NOT NULL,
    agent VARCHAR NOT NULL
);

CREATE VIEW guard_firings AS SELECT * FROM firings WHERE guard_id IS NOT NULL;

CREATE VIEW guards AS
WITH RECURSIVE heirs (id, heir) AS (
    SELECT id, id FROM stored_findings WHERE merged_into IS NULL
    UNION ALL
    SELECT f.id, h.heir FROM stored_findings f JOIN heirs h ON f.merged_into = h.id
), judged AS (
    SELECT g.* REPLACE (f.id AS finding_id),
           CASE WHEN f.status = 'misfiled' THEN 'its finding was marked as noise'
                -- Only open findings are in `selection`, and closing one must not undo a reversal.
                WHEN s.reversed_by IS NOT NULL OR f.status = 'closed' AND f.id IN (
                    SELECT finding_id FROM history WHERE change = 'reversed')
                THEN 'a person has since said the opposite of its finding' END AS suspended_because
    FROM stored_guards g
    LEFT JOIN heirs h ON h.id = g.finding_id
    LEFT JOIN stored_findings f ON f.id = h.heir
    LEFT JOIN selection s ON s.finding_id = f.id
)
SELECT id, finding_id, project, turned_on_at IS NOT NULL AND suspended_because IS NULL AS enabled,
       definition, moment, say, added_at, turned_on_at, suspended_because
FROM judged;

-- A guard that holds everywhere is listed under `*`, and under each project that has rows.
CREATE OR REPLACE VIEW advice AS
WITH guarding AS (FROM guards WHERE enabled)
SELECT * FROM stored_advice
UNION ALL
SELECT g.finding_id, p.project, g.moment, g.say, NULL
FROM guarding g
JOIN (SELECT project FROM stored_advice UNION SELECT project FROM guarding) p
     ON g.project IN (p.project, '*')
QUALIFY row_number() OVER (PARTITION BY p.project, g.id ORDER BY g.project = '*') = 1
ORDER BY project, rank, text;
