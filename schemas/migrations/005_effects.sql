-- Whether telling an agent helped. docs/effects.md explains the method. In these views a
-- "session" is a lineage: a conversation counts once, however often it was resumed.

-- What the session-start hook gave, or withheld. A session may not have been harvested yet.
CREATE TABLE deliveries (
    session_id VARCHAR NOT NULL,
    finding_id VARCHAR NOT NULL,
    delivered_at TIMESTAMP NOT NULL,
    -- Why the hook ran, in the agent's word: startup, clear, resume or compact.
    source VARCHAR NOT NULL,
    -- False if the session was held out.
    told BOOLEAN NOT NULL,
    -- The share of sessions that were being held out; 0 for no holdout.
    holdout DOUBLE NOT NULL
);

-- For each finding, the lineages in which a recurrence would have been noticed. One that has not
-- been read to its end, by the extractor that can recognise the finding, is no sign of anything.
CREATE VIEW watched_lineages AS
WITH spans AS (
    SELECT session_id, transcript_id, min(position) AS first, max(position) AS last
    FROM stored_events GROUP BY session_id, transcript_id
), readings AS (
    SELECT s.lineage_id, x.extractor, arg_min(s.project, s.started_at) AS project,
           min(s.started_at) AS started_at, max(s.ended_at) AS ended_at
    FROM spans JOIN sessions s USING (session_id)
    CROSS JOIN (VALUES ('detector'), ('model')) x (extractor)
    LEFT JOIN progress p ON p.transcript_id = spans.transcript_id AND p.extractor = x.extractor
         AND p.state = 'done' AND p.start_position <= first AND p.end_position > last
    LEFT JOIN (SELECT DISTINCT session_id, origin FROM stored_candidates WHERE outcome IS NULL) c
         ON c.session_id = s.session_id AND c.origin = x.extractor
    GROUP BY s.lineage_id, x.extractor
    HAVING bool_and(p.state IS NOT NULL AND c.origin IS NULL)
), seen_by_detectors AS (
    SELECT o.finding_id
    FROM stored_occurrences o
    LEFT JOIN stored_candidates c ON c.event_id = o.event_id AND c.origin = 'detector'
    WHERE o.event_id IS NOT NULL
    GROUP BY o.finding_id HAVING bool_and(c.origin IS NOT NULL)
)
SELECT f.id AS finding_id, r.lineage_id, r.project, r.started_at, r.ended_at
FROM stored_findings f
LEFT JOIN seen_by_detectors d ON d.finding_id = f.id
JOIN readings r ON r.project = f.project
     AND r.extractor = CASE WHEN d.finding_id IS NULL THEN 'model' ELSE 'detector' END
WHERE f.merged_into IS NULL;

-- One row for each finding and lineage that the hook met. The first meeting fixes the group, so
-- that nothing which happened in a session can move it into the other.
CREATE VIEW exposures AS
WITH RECURSIVE heirs (id, heir) AS (
    SELECT id, id FROM stored_findings WHERE merged_into IS NULL
    UNION ALL
    SELECT f.id, h.heir FROM stored_findings f JOIN heirs h ON f.merged_into = h.id
), meetings AS (
    SELECT h.heir AS finding_id, coalesce(s.lineage_id, d.session_id) AS lineage_id,
           d.told, d.holdout, d.delivered_at,
           -- A new session is told before its first turn, whatever the two clocks say.
           CASE WHEN d.source IN ('startup', 'clear') THEN least(s.started_at, d.delivered_at)
                ELSE d.delivered_at END AS since
    FROM deliveries d JOIN heirs h ON h.id = d.finding_id LEFT JOIN sessions s USING (session_id)
    QUALIFY row_number() OVER (
        PARTITION BY h.heir, coalesce(s.lineage_id, d.session_id)
        ORDER BY d.delivered_at, d.session_id) = 1
)
SELECT m.*, w.project, coalesce(w.ended_at >= m.since, false) AS is_counted,
       coalesce(o.last_hit >= m.since, false) AS hit
FROM meetings m
LEFT JOIN watched_lineages w USING (finding_id, lineage_id)
LEFT JOIN (SELECT finding_id, lineage_id, max(occurred_at) AS last_hit
           FROM occurrences GROUP BY finding_id, lineage_id) o USING (finding_id, lineage_id);

-- The counts, interval and verdict of each finding; with no finding_id, of all of a project's
-- findings together; with no project either, of all projects'.
CREATE VIEW comparisons AS
WITH met AS MATERIALIZED (
    SELECT * FROM exposures
), trials AS (
    SELECT finding_id, project, told, holdout, delivered_at, hit FROM met WHERE is_counted
    UNION ALL
    SELECT NULL, project, arg_min(told, delivered_at), arg_min(holdout, delivered_at),
           min(delivered_at), bool_or(hit)
    FROM met WHERE is_counted GROUP BY GROUPING SETS ((lineage_id, project), (lineage_id))
), draws AS (
    -- Only sessions drawn with the same odds are alike in all but being told.
    SELECT *, holdout = arg_max(holdout, delivered_at) FILTER (WHERE holdout > 0)
                        OVER (PARTITION BY finding_id, project) AS is_drawn
    FROM trials
), since_told AS (
    SELECT finding_id, project,
           count(*) FILTER (WHERE told) AS told,
           count(*) FILTER (WHERE told AND hit) AS told_hits,
           count(*) FILTER (WHERE is_drawn AND told) AS drawn_told,
           count(*) FILTER (WHERE is_drawn AND told AND hit) AS drawn_told_hits,
           count(*) FILTER (WHERE is_drawn AND NOT told) AS held_out,
           count(*) FILTER (WHERE is_drawn AND NOT told AND hit) AS held_out_hits
    FROM draws GROUP BY finding_id, project
), before_told AS (
    SELECT w.finding_id, w.project, count(*) AS before,
           count(*) FILTER (WHERE o.first_hit < coalesce(m.since, 'infinity')) AS before_hits
    FROM watched_lineages w
    LEFT JOIN (SELECT finding_id, min(delivered_at) AS first_met FROM met GROUP BY finding_id) f
         USING (finding_id)
    LEFT JOIN met m USING (finding_id, lineage_id)
    LEFT JOIN (SELECT finding_id, lineage_id, min(occurred_at) AS first_hit
               FROM occurrences GROUP BY finding_id, lineage_id) o USING (finding_id, lineage_id)
    WHERE w.started_at < least(f.first_met, m.since, TIMESTAMP 'infinity')
    GROUP BY w.finding_id, w.project
), counts AS (
    SELECT *, CASE WHEN drawn_told + held_out > 0 THEN 'holdout' ELSE 'before' END AS basis
    FROM since_told FULL JOIN before_told USING (finding_id, project)
), arms AS (
    -- Hits (k) among sessions (n), told (1) and untold (0).
    SELECT *, CASE basis WHEN 'holdout' THEN drawn_told_hits ELSE told_hits END AS k1,
           nullif(CASE basis WHEN 'holdout' THEN drawn_told ELSE told END, 0)::DOUBLE AS n1,
           CASE basis WHEN 'holdout' THEN held_out_hits ELSE before_hits END AS k0,
           nullif(CASE basis WHEN 'holdout' THEN held_out ELSE before END, 0)::DOUBLE AS n0
    FROM counts
), widened AS (
    -- The square of Robbins's boundary, which takes the place of a fixed z so that the interval
    -- holds (5% on each side) however often it is looked at. It is tightest near 60 a group.
    SELECT *, n1 * n0 / (n1 + n0) / 4 AS evidence,
           (1 + 1 / evidence) * (ln(1 + evidence) - 2 * ln(0.1)) AS zz
    FROM arms
), bounds AS (
    -- Each rate's Wilson interval, with half a hit as the correction for continuity.
    SELECT *, k1 / n1 AS rate1, k0 / n0 AS rate0,
           greatest(k1 - 0.5, 0) AS a1, least(k1 + 0.5, n1) AS b1,
           greatest(k0 - 0.5, 0) AS a0, least(k0 + 0.5, n0) AS b0,
           (a1 + zz / 2 - sqrt(zz * (a1 * (1 - a1 / n1) + zz / 4))) / (n1 + zz) AS low1,
           (b1 + zz / 2 + sqrt(zz * (b1 * (1 - b1 / n1) + zz / 4))) / (n1 + zz) AS high1,
           (a0 + zz / 2 - sqrt(zz * (a0 * (1 - a0 / n0) + zz / 4))) / (n0 + zz) AS low0,
           (b0 + zz / 2 + sqrt(zz * (b0 * (1 - b0 / n0) + zz / 4))) / (n0 + zz) AS high0
    FROM widened
), changes AS (
    -- Newcombe's interval for the difference of the two rates.
    SELECT *, rate1 - rate0 AS change,
           change - sqrt(pow(rate1 - low1, 2) + pow(high0 - rate0, 2)) AS change_low,
           change + sqrt(pow(high1 - rate1, 2) + pow(rate0 - low0, 2)) AS change_high
    FROM bounds
)
SELECT finding_id, project, coalesce(told, 0) AS told, coalesce(told_hits, 0) AS told_hits,
       coalesce(before, 0) AS before, coalesce(before_hits, 0) AS before_hits,
       coalesce(held_out, 0) AS held_out, coalesce(held_out_hits, 0) AS held_out_hits,
       coalesce(drawn_told, 0) AS drawn_told, coalesce(drawn_told_hits, 0) AS drawn_told_hits,
       basis, change, change_low, change_high,
       CASE WHEN change_high < 0 AND k1 = 0 THEN 'stopped'
            WHEN change_high < 0 THEN 'fewer'
            WHEN change_low > -rate0 / 2 THEN 'no change'
            ELSE 'not enough data' END AS verdict
FROM changes;

CREATE VIEW effects AS
SELECT f.id AS finding_id, f.project, f.title, f.status,
       coalesce(c.told, 0) AS told, coalesce(c.told_hits, 0) AS told_hits,
       c.told_hits / nullif(c.told, 0) AS told_rate,
       coalesce(c.before, 0) AS before, coalesce(c.before_hits, 0) AS before_hits,
       c.before_hits / nullif(c.before, 0) AS before_rate,
       coalesce(c.held_out, 0) AS held_out, coalesce(c.held_out_hits, 0) AS held_out_hits,
       coalesce(c.drawn_told, 0) AS drawn_told, coalesce(c.drawn_told_hits, 0) AS drawn_told_hits,
       coalesce(m.told_uncounted, 0) AS told_uncounted, m.first_told,
       coalesce(c.basis, 'before') AS basis, c.change, c.change_low, c.change_high,
       coalesce(c.verdict, 'not enough data') AS verdict,
       coalesce(f.status = 'open' AND c.told_hits >= 3 AND c.verdict NOT IN ('stopped', 'fewer'),
                false) AS needs_check
FROM stored_findings f
LEFT JOIN comparisons c ON c.finding_id = f.id
LEFT JOIN (SELECT finding_id, min(delivered_at) AS first_told,
                  count(*) FILTER (WHERE NOT is_counted) AS told_uncounted
           FROM exposures WHERE told GROUP BY finding_id) m ON m.finding_id = f.id
WHERE f.merged_into IS NULL;

-- A hit here is a session that hit any of the findings that it was, or would have been, told.
CREATE VIEW overall_effects AS
SELECT project, drawn_told, drawn_told_hits, held_out, held_out_hits,
       change, change_low, change_high, verdict
FROM comparisons WHERE finding_id IS NULL AND basis = 'holdout';
