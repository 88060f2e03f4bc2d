-- `advice` lists a repository's rules, as they stood where its latest session ran.

-- A row with no text is a finding that the team's file repeats or has retracted.
CREATE TABLE team_lines (project VARCHAR NOT NULL, id VARCHAR NOT NULL, text VARCHAR);

CREATE OR REPLACE VIEW advice AS
WITH guarding AS (FROM guards WHERE enabled), told AS (
    SELECT * FROM stored_advice a WHERE moment != 'start' OR NOT EXISTS (
        FROM team_lines t WHERE t.project = a.project AND t.id = a.finding_id)
    UNION ALL
    SELECT id, project, 'start', text, 0 FROM team_lines WHERE text IS NOT NULL
)
SELECT * FROM told
UNION ALL
SELECT g.finding_id, p.project, g.moment, g.say, NULL
FROM guarding g
JOIN (SELECT project FROM told UNION SELECT project FROM guarding) p
     ON g.project IN (p.project, '*')
QUALIFY row_number() OVER (PARTITION BY p.project, g.id ORDER BY g.project = '*') = 1
ORDER BY project, rank, text;
