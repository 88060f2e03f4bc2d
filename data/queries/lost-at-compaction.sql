-- Which instructions did a compaction's summary drop?
SELECT project, compact_event_id, occurred_at, outcome, quote
FROM candidates
WHERE class = 'compact-delta' AND outcome NOT IN ('noise', 'unsupported', 'leak')
QUALIFY row_number() OVER (PARTITION BY event_id, compact_event_id ORDER BY origin) = 1
ORDER BY occurred_at DESC;
