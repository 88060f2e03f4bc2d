-- What does the agent still do after it has been told?
SELECT finding_id, project, told, told_hits, verdict, needs_check, title
FROM effects
WHERE status = 'open' AND told_hits > 0
ORDER BY told_hits DESC, told, finding_id;
