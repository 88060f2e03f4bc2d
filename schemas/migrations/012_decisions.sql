-- A person's decisions, each with what it takes to undo it. Undoing one deletes its row.
CREATE TABLE decisions (
    number INTEGER NOT NULL,
    decided_at TIMESTAMP NOT NULL,
    action VARCHAR NOT NULL,
    title VARCHAR NOT NULL,
    -- What it is about, by which `forget` finds it.
    finding_ids VARCHAR[] NOT NULL,
    event_ids VARCHAR[] NOT NULL,
    project_ids VARCHAR[] NOT NULL,
    -- JSON: the findings as they were and as they became, and where the evidence was filed.
    before VARCHAR NOT NULL,
    after VARCHAR NOT NULL,
    filing_ids VARCHAR NOT NULL
);

-- The rows of `history` that a person has taken back.
CREATE TABLE undone_changes (finding_id VARCHAR NOT NULL, changed_at TIMESTAMP NOT NULL);

CREATE VIEW standing_history AS
SELECT * FROM history ANTI JOIN undone_changes USING (finding_id, changed_at)
WHERE change != 'undone';

CREATE OR REPLACE VIEW decided_findings AS
SELECT DISTINCT unnest([id, coalesce(merged_into, id)]) AS finding_id FROM stored_findings
WHERE tier = 'human-reviewed' OR status IN ('closed', 'misfiled') OR imported IS NOT NULL
   OR id IN (SELECT finding_id FROM standing_history
             WHERE actor IN ('person', 'import') AND change != 'weakened');
