-- What went wrong under each goal of a managed repo?
SELECT o.goal_id, f.project, f.id, f.status, count(*) AS times, f.title
FROM occurrences o JOIN findings f ON f.id = o.finding_id
WHERE o.goal_id IS NOT NULL AND f.status != 'misfiled'
GROUP BY ALL
ORDER BY o.goal_id DESC, times DESC, f.id;
