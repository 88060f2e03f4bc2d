-- The effects are counted without pairing each finding with each lineage of its project.

-- The lineages that each extractor has read to the end. Any other is no sign of anything.
CREATE VIEW read_lineages AS
WITH spans AS (
    SELECT session_id, transcript_id, min(position) AS first, max(position) AS last
    FROM stored_events GROUP BY session_id, transcript_id
)
SELECT s.lineage_id, x.extractor, arg_min(s.project, s.started_at) AS project,
       min(s.started_at) AS started_at, max(s.ended_at) AS ended_at
FROM spans JOIN sessions s USING (session_id)
CROSS JOIN (VALUES ('detector'), ('model')) x (extractor)
LEFT JOIN progress p ON p.transcript_id = spans.transcript_id AND p.extractor = x.extractor
     AND p.state = 'done' AND p.start_position <= first AND p.end_position > last
LEFT JOIN (SELECT DISTINCT session_id, origin FROM stored_candidates WHERE outcome IS NULL) c
     ON c.session_id = s.session_id AND c.origin = x.extractor
GROUP BY s.lineage_id, x.extractor
HAVING bool_and(p.state IS NOT NULL AND c.origin IS NULL);

-- Each finding, with the extractor that would notice a recurrence.
CREATE VIEW watched_findings AS
SELECT f.id AS finding_id, f.project, if(d.is_detected, 'detector', 'model') AS extractor
FROM stored_findings f
LEFT JOIN (SELECT o.finding_id, bool_and(c.origin IS NOT NULL) AS is_detected
           FROM stored_occurrences o
           LEFT JOIN stored_candidates c ON c.event_id = o.event_id AND c.origin = 'detector'
           WHERE o.event_id IS NOT NULL GROUP BY o.finding_id) d ON d.finding_id = f.id
WHERE f.merged_into IS NULL;

-- One row for each finding and lineage that the hook met. The first meeting fixes the group, so
-- that nothing which happened in a session can move it into the other.
CREATE VIEW meetings AS
WITH RECURSIVE heirs (id, heir) AS (
    SELECT id, id FROM stored_findings WHERE merged_into IS NULL
    UNION ALL
    SELECT f.id, h.heir FROM stored_findings f JOIN heirs h ON f.merged_into = h.id
), merged AS (
    FROM heirs WHERE id != heir
), calls AS (
    SELECT coalesce(m.heir, d.finding_id) AS finding_id, d.rowid AS delivery, d.session_id,
           coalesce(s.lineage_id, d.session_id) AS lineage_id, d.told, d.holdout, d.delivered_at,
           -- A new session is told before its first turn, whatever the two clocks say.
           CASE WHEN d.source IN ('startup', 'clear') THEN least(s.started_at, d.delivered_at)
                ELSE d.delivered_at END AS since
    FROM deliveries d LEFT JOIN merged m ON m.id = d.finding_id
    LEFT JOIN sessions s USING (session_id)
), repeats AS (
    -- A session has one delivery of a finding, so only those of forks and merges need sorting.
    SELECT unnest(list_sort(list({delivered_at: delivered_at, session_id: session_id,
                                  delivery: delivery}))[2:]).delivery AS delivery
    FROM calls
    WHERE lineage_id IN (SELECT lineage_id FROM sessions WHERE lineage_id != session_id)
       OR finding_id IN (SELECT heir FROM merged)
    GROUP BY finding_id, lineage_id
)
SELECT * EXCLUDE (delivery, session_id) FROM calls ANTI JOIN repeats USING (delivery);

-- The counts, interval and verdict of each finding; with no finding_id, of all of a project's
-- findings together; with no project either, of all projects'.
CREATE OR REPLACE VIEW comparisons AS
WITH lineages AS MATERIALIZED (
    FROM read_lineages
), watched AS MATERIALIZED (
    FROM watched_findings
), hits AS MATERIALIZED (
    SELECT finding_id, lineage_id, min(occurred_at) AS first_hit, max(occurred_at) AS last_hit
    FROM occurrences GROUP BY finding_id, lineage_id
), met AS MATERIALIZED (
    SELECT m.*, f.project, l.started_at, h.first_hit,
           coalesce(l.ended_at >= m.since, false) AS is_counted,
           coalesce(h.last_hit >= m.since, false) AS hit
    FROM meetings m JOIN watched f USING (finding_id)
    LEFT JOIN lineages l USING (lineage_id, project, extractor)
    LEFT JOIN hits h USING (finding_id, lineage_id)
), cut_offs AS MATERIALIZED (
    SELECT f.*, coalesce(m.first_met, 'infinity') AS first_met
    FROM watched f
    LEFT JOIN (SELECT finding_id, min(delivered_at) AS first_met FROM met GROUP BY finding_id) m
         USING (finding_id)
), parts_before AS (
    -- "Before" is the lineages that began before the hook first met the finding: a running count.
    SELECT finding_id, project, count(is_lineage) OVER (
               PARTITION BY project, extractor ORDER BY moment, is_lineage NULLS FIRST
               ROWS UNBOUNDED PRECEDING) AS before, 0 AS before_hits
    FROM (SELECT finding_id, project, extractor, first_met AS moment FROM cut_offs
          UNION ALL BY NAME
          SELECT true AS is_lineage, project, extractor, started_at AS moment
          FROM lineages SEMI JOIN watched USING (project, extractor))
    QUALIFY finding_id IS NOT NULL
    UNION ALL
    SELECT finding_id, project, 0, 1
    FROM hits JOIN cut_offs USING (finding_id) JOIN lineages USING (lineage_id, project, extractor)
    WHERE started_at < first_met AND first_hit IS NOT NULL
    UNION ALL
    -- Less those of them that were told from their start, and the hits that came once told.
    SELECT finding_id, m.project, -(started_at >= since)::INTEGER,
           -(first_hit IS NOT NULL AND greatest(started_at, first_hit) >= since)::INTEGER
    FROM met m JOIN cut_offs USING (finding_id) WHERE started_at < first_met
), trials AS (
    SELECT finding_id, project, told, holdout, delivered_at, hit, is_counted FROM met
    UNION ALL
    SELECT NULL, project, arg_min(told, delivered_at), arg_min(holdout, delivered_at),
           min(delivered_at), bool_or(hit), true
    FROM met WHERE is_counted GROUP BY GROUPING SETS ((lineage_id, project), (lineage_id))
), tallies AS (
    SELECT finding_id, project, told AS is_told, holdout, hit, is_counted, count(*) AS size,
           min(delivered_at) AS earliest, max(delivered_at) AS latest
    FROM trials GROUP BY ALL
), draws AS (
    -- Only sessions drawn with the same odds are alike in all but being told.
    SELECT *, is_counted AND holdout = arg_max(holdout, latest)
                  FILTER (WHERE is_counted AND holdout > 0)
                  OVER (PARTITION BY finding_id, project) AS is_drawn
    FROM tallies
), sums AS (
    SELECT finding_id, project,
           sum(if(is_counted AND is_told, size, 0))::BIGINT AS told,
           sum(if(is_counted AND is_told AND hit, size, 0))::BIGINT AS told_hits,
           sum(if(is_drawn AND is_told, size, 0))::BIGINT AS drawn_told,
           sum(if(is_drawn AND is_told AND hit, size, 0))::BIGINT AS drawn_told_hits,
           sum(if(is_drawn AND NOT is_told, size, 0))::BIGINT AS held_out,
           sum(if(is_drawn AND NOT is_told AND hit, size, 0))::BIGINT AS held_out_hits,
           sum(if(is_told AND NOT is_counted, size, 0))::BIGINT AS told_uncounted,
           min(if(is_told, earliest, NULL)) AS first_told,
           sum(coalesce(before, 0))::BIGINT AS before,
           sum(coalesce(before_hits, 0))::BIGINT AS before_hits
    FROM (FROM draws UNION ALL BY NAME FROM parts_before) GROUP BY finding_id, project
), counts AS (
    SELECT *, CASE WHEN drawn_told + held_out > 0 THEN 'holdout' ELSE 'before' END AS basis
    FROM sums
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
SELECT finding_id, project, told, told_hits, before, before_hits, held_out, held_out_hits,
       drawn_told, drawn_told_hits, told_uncounted, first_told,
       basis, change, change_low, change_high,
       CASE WHEN change_high < 0 AND k1 = 0 THEN 'stopped'
            WHEN change_high < 0 THEN 'fewer'
            WHEN change_low > -rate0 / 2 THEN 'no change'
            ELSE 'not enough data' END AS verdict
FROM changes;

CREATE OR REPLACE VIEW effects AS
SELECT f.id AS finding_id, f.project, f.title, f.status,
       told, told_hits, told_hits / nullif(told, 0) AS told_rate,
       before, before_hits, before_hits / nullif(before, 0) AS before_rate,
       held_out, held_out_hits, drawn_told, drawn_told_hits, told_uncounted, first_told,
       basis, change, change_low, change_high, verdict,
       f.status = 'open' AND told_hits >= 3 AND verdict NOT IN ('stopped', 'fewer') AS needs_check
FROM stored_findings f JOIN comparisons c ON c.finding_id = f.id
-- Saying so spares the work on the overall rows.
WHERE c.finding_id IS NOT NULL;

-- `watched_lineages` and `exposures` stay for queries that name them. Rowen reads neither.
