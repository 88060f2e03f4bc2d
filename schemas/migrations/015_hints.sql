-- The fix for an error is told when that error comes again.

-- For a tool error that was mended: what in a later call shows that it failed in the same way.
ALTER TABLE stored_candidates ADD COLUMN failed_program VARCHAR;
ALTER TABLE stored_candidates ADD COLUMN failed_words VARCHAR[] DEFAULT [];
ALTER TABLE stored_candidates ADD COLUMN sign_of_fix VARCHAR DEFAULT '';

CREATE OR REPLACE VIEW candidates AS
SELECT c.event_id, c.class, c.cause, c.origin, c.outcome, c.finding_id, s.project,
       c.* EXCLUDE (event_id, class, cause, origin, outcome, finding_id)
FROM stored_candidates c JOIN sessions s USING (session_id);

-- What sets off each piece of advice whose moment is `error`.
CREATE TABLE hints (
    finding_id VARCHAR NOT NULL,
    project VARCHAR NOT NULL,
    text VARCHAR NOT NULL,
    program VARCHAR NOT NULL,
    words VARCHAR[] NOT NULL,
    unless VARCHAR NOT NULL,
    error VARCHAR NOT NULL
);

ALTER TABLE selection ADD COLUMN is_only_hinted BOOLEAN DEFAULT false;

-- A program that reads this list cannot wait for an error, so it is given the fixes that recur.
CREATE OR REPLACE VIEW active_issues AS
SELECT f.*, s.rank, s.reason AS active_because
FROM open f JOIN selection s ON s.finding_id = f.id
WHERE s.rank <= 8 AND (NOT s.is_only_hinted OR f.sessions > 1 AND s.written_in IS NULL)
ORDER BY f.project, s.rank;
