-- Which open findings happen in the most sessions?
SELECT id, project, class, sessions, tally, last_seen, title
FROM open
ORDER BY sessions DESC, tally DESC, id
LIMIT 20;
