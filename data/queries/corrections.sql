-- What have people had to tell the agent lately, in their own words?
SELECT occurred_at, project, outcome, finding_id, quote
FROM candidates
WHERE class = 'correction' AND outcome NOT IN ('noise', 'unsupported', 'leak')
QUALIFY row_number() OVER (PARTITION BY event_id ORDER BY origin) = 1
ORDER BY occurred_at DESC
LIMIT 30;
