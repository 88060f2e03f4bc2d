-- Which tools fail most, and in what share of their calls?
SELECT tool, count(*) FILTER (kind = 'tool_error') AS errors,
       count(*) FILTER (kind = 'tool_call') AS calls,
       round(100 * errors / nullif(calls, 0), 1) AS percent
FROM events
WHERE tool IS NOT NULL
GROUP BY tool
HAVING errors > 0
ORDER BY errors DESC, tool;
