-- What agents are told, what waits for a person, and which turns a model has read for lessons.

-- Its place among the findings of its project that wait for a person.
ALTER TABLE selection ADD COLUMN suggestion_rank INTEGER;
-- Its place among the lessons that are suggested for every project.
ALTER TABLE selection ADD COLUMN everywhere_rank INTEGER;
-- The finding that a person has since said the opposite in.
ALTER TABLE selection ADD COLUMN reversed_by VARCHAR;
-- What disagrees with it, where only a person can settle that.
ALTER TABLE selection ADD COLUMN conflict VARCHAR;

-- The project `*` stands for any project that has no rows of its own.
CREATE TABLE stored_advice (
    finding_id VARCHAR NOT NULL,
    project VARCHAR NOT NULL,
    moment VARCHAR NOT NULL,
    text VARCHAR NOT NULL,
    rank INTEGER NOT NULL
);
INSERT INTO stored_advice
SELECT id, project, 'start', coalesce(nullif(how_to_apply, ''), title), rank FROM active_issues;

CREATE VIEW advice AS SELECT * FROM stored_advice ORDER BY project, rank;

CREATE OR REPLACE VIEW active_issues AS
SELECT f.*, s.rank, s.reason AS active_because
FROM open f JOIN selection s ON s.finding_id = f.id
WHERE s.rank <= 8
ORDER BY f.project, s.rank;

CREATE VIEW suggestions AS
SELECT finding_id, project, suggestion_rank AS rank
FROM selection JOIN stored_findings ON id = finding_id WHERE suggestion_rank IS NOT NULL
UNION ALL
SELECT finding_id, '*', everywhere_rank FROM selection WHERE everywhere_rank IS NOT NULL
ORDER BY project, rank;

-- Two findings that a model found to be opposites. The one that was said last is told.
CREATE TABLE opposites (finding_id VARCHAR NOT NULL, other_id VARCHAR NOT NULL);

-- The turns that the teaching pass has finished with. The version is a digest of its model and
-- prompt, or empty for a turn that was set aside.
CREATE TABLE read_turns (event_id VARCHAR NOT NULL, version VARCHAR NOT NULL);
-- What a model has been paid to read already is left for a backfill.
INSERT INTO read_turns
SELECT event_id, '' FROM typed_turns t SEMI JOIN progress p
ON p.transcript_id = t.transcript_id AND extractor = 'model'
   AND position >= start_position AND position < end_position;

-- Similarity needs no model either, so it too would notice a recurrence in every harvest.
CREATE OR REPLACE VIEW watched_findings AS
SELECT f.id AS finding_id, f.project, if(d.is_detected, 'detector', 'model') AS extractor
FROM stored_findings f
LEFT JOIN (SELECT o.finding_id, bool_and(c.origin IS NOT NULL) AS is_detected
           FROM stored_occurrences o
           LEFT JOIN stored_candidates c ON c.event_id = o.event_id AND c.origin != 'model'
           WHERE o.event_id IS NOT NULL GROUP BY o.finding_id) d ON d.finding_id = f.id
WHERE f.merged_into IS NULL;
