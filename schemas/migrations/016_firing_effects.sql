-- The effects count guards and hints, and rules that hold everywhere.

-- Each hint, and each firing of a guard, under the finding that it now stands for.
CREATE VIEW finding_firings AS
WITH RECURSIVE heirs (id, heir) AS (
    SELECT id, id FROM stored_findings WHERE merged_into IS NULL
    UNION ALL
    SELECT f.id, h.heir FROM stored_findings f JOIN heirs h ON f.merged_into = h.id
)
SELECT h.heir AS finding_id, coalesce(s.lineage_id, session_id) AS lineage_id, guard_id, fired_at
FROM firings f JOIN heirs h ON h.id = f.finding_id LEFT JOIN sessions s USING (session_id);

-- The counts, interval and verdict of each finding; with no finding_id, of all of a project's
-- findings together; with no project either, of all projects'.
CREATE OR REPLACE VIEW comparisons AS
WITH lineages AS MATERIALIZED (
    -- A rule that holds everywhere is watched in the lineages of every project.
    SELECT * REPLACE (unnest([project, '*']) AS project), project AS own_project FROM read_lineages
), watched AS MATERIALIZED (
    FROM watched_findings
), hits AS MATERIALIZED (
    SELECT finding_id, lineage_id, min(occurred_at) AS first_hit, max(occurred_at) AS last_hit
    FROM occurrences GROUP BY finding_id, lineage_id
), met AS MATERIALIZED (
    SELECT m.*, f.project, l.own_project, l.started_at, h.first_hit,
           coalesce(l.ended_at >= m.since, false) AS is_counted,
           coalesce(h.last_hit >= m.since, false) AS hit
    FROM meetings m JOIN watched f USING (finding_id)
    LEFT JOIN lineages l USING (lineage_id, project, extractor)
    LEFT JOIN hits h USING (finding_id, lineage_id)
), cut_offs AS MATERIALIZED (
    SELECT f.*, coalesce(m.first_met, 'infinity') AS first_met
    FROM watched f
    LEFT JOIN (SELECT finding_id, min(delivered_at) AS first_met
               FROM (SELECT finding_id, delivered_at FROM met
                     UNION ALL SELECT finding_id, fired_at FROM finding_firings)
               GROUP BY finding_id) m USING (finding_id)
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
    SELECT NULL, own_project, arg_min(told, delivered_at), arg_min(holdout, delivered_at),
           min(delivered_at), bool_or(hit), true
    FROM met WHERE is_counted GROUP BY GROUPING SETS ((lineage_id, own_project), (lineage_id))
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

-- A hint or a guard speaks only where the mistake is at hand. Such sessions are not like those
-- before, so they are counted as told, but stay out of `comparisons` and its verdict.
CREATE VIEW firing_counts AS
WITH spoken AS (
    SELECT finding_id, lineage_id, min(fired_at) AS told_at,
           min(fired_at) FILTER (WHERE guard_id IS NULL) AS hinted_at,
           min(fired_at) FILTER (WHERE guard_id IS NOT NULL) AS guarded_at
    FROM finding_firings GROUP BY ALL
), judged AS (
    SELECT s.*, m.told IS NULL AS is_unmet, coalesce(l.ended_at >= told_at, false) AS is_counted,
           last_hit >= guarded_at AS is_guarded_hit,
           -- The error that sets a hint off may be written down just after it.
           is_guarded_hit OR last_hit > greatest(first_hit, hinted_at + INTERVAL 5 SECOND)
                             AND hinted_at IS NOT NULL AS is_hit
    FROM spoken s JOIN watched_findings USING (finding_id)
    LEFT JOIN read_lineages l USING (lineage_id, extractor)
    LEFT JOIN meetings m USING (finding_id, lineage_id)
    LEFT JOIN (SELECT finding_id, lineage_id, min(occurred_at) AS first_hit,
                      max(occurred_at) AS last_hit
               FROM occurrences GROUP BY ALL) USING (finding_id, lineage_id)
)
SELECT finding_id, min(told_at) AS first_told,
       count(*) FILTER (WHERE is_unmet AND is_counted) AS told,
       count(*) FILTER (WHERE is_unmet AND is_counted AND is_hit) AS told_hits,
       count(*) FILTER (WHERE is_unmet AND NOT is_counted) AS told_uncounted,
       count(hinted_at) AS hinted, count(guarded_at) AS guarded,
       count(*) FILTER (WHERE is_guarded_hit) AS guarded_hits
FROM judged GROUP BY finding_id;

-- One guard for each finding: of those that are on, if any is, the one that has fired most.
CREATE VIEW finding_guards AS
SELECT g.finding_id, g.id AS guard_id,
       CASE WHEN NOT enabled THEN 'off'
            WHEN moment = 'stop' THEN 'stop'
            WHEN regexp_matches(definition, '(?m)^then *= *.block') THEN 'block'
            ELSE 'remind' END AS guard_state,
       coalesce(f.firings, 0) AS guard_firings,
       (SELECT count(DISTINCT lineage_id) FROM occurrences o
        WHERE o.finding_id = g.finding_id AND occurred_at >= turned_on_at) AS hits_since_guard
FROM guards g
LEFT JOIN (SELECT finding_id, guard_id AS id, count(*) AS firings FROM finding_firings GROUP BY ALL)
     f USING (finding_id, id)
WHERE suspended_because IS NULL
QUALIFY row_number() OVER (
    PARTITION BY g.finding_id ORDER BY enabled DESC, f.firings DESC NULLS LAST, g.id) = 1;

CREATE OR REPLACE VIEW effects AS
WITH counts AS (
    SELECT c.* REPLACE (c.told + coalesce(f.told, 0) AS told,
                        c.told_hits + coalesce(f.told_hits, 0) AS told_hits,
                        c.told_uncounted + coalesce(f.told_uncounted, 0) AS told_uncounted,
                        least(c.first_told, f.first_told) AS first_told),
           coalesce(hinted, 0) AS hinted, coalesce(guarded, 0) AS guarded,
           coalesce(guarded_hits, 0) AS guarded_hits
    FROM comparisons c LEFT JOIN firing_counts f USING (finding_id)
    -- Saying so spares the work on the overall rows.
    WHERE c.finding_id IS NOT NULL
)
SELECT f.id AS finding_id, f.project, f.title, f.status,
       told, told_hits, told_hits / nullif(told, 0) AS told_rate,
       before, before_hits, before_hits / nullif(before, 0) AS before_rate,
       held_out, held_out_hits, drawn_told, drawn_told_hits, told_uncounted, first_told,
       basis, change, change_low, change_high, verdict,
       f.status = 'open' AND told_hits >= 3 AND verdict NOT IN ('stopped', 'fewer') AS needs_check,
       hinted, guarded, guarded_hits, guard_id, guard_state,
       coalesce(guard_firings, 0) AS guard_firings,
       coalesce(hits_since_guard, 0) AS hits_since_guard
FROM stored_findings f JOIN counts c ON c.finding_id = f.id
LEFT JOIN finding_guards g ON g.finding_id = f.id;
