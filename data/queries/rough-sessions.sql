-- In which sessions did the most go wrong?
SELECT session_id, project, min(occurred_at) AS started_at,
       count(*) FILTER (kind = 'tool_error') AS errors,
       count(*) FILTER (kind IN ('rejection', 'interruption')) AS times_stopped,
       count(*) FILTER (kind = 'compaction') AS compactions
FROM events
GROUP BY session_id, project
HAVING errors + times_stopped > 0
ORDER BY errors + times_stopped DESC, session_id
LIMIT 20;
