-- Which fixes did not hold?
SELECT f.id, f.project, f.status, count(*) AS times_reopened, f.last_seen, f.reason, f.title
FROM findings f JOIN history h ON h.finding_id = f.id
WHERE h.change = 'reopened' AND h.actor != 'person'
GROUP BY ALL
ORDER BY times_reopened DESC, f.last_seen DESC;
