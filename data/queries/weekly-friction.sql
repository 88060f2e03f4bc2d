-- Is each project getting smoother, week by week?
SELECT project, date_trunc('week', occurred_at)::DATE AS week,
       count(DISTINCT lineage_id) AS sessions,
       count(*) FILTER (kind = 'tool_call') AS calls,
       round(100 * count(*) FILTER (kind = 'tool_error') / nullif(calls, 0), 1) AS percent_failed,
       count(*) FILTER (kind IN ('rejection', 'interruption')) AS times_stopped
FROM events
GROUP BY project, week
ORDER BY project, week;
