-- A guard that was rewritten is not judged by how often its earlier form fired.

-- One guard for each finding: of those that are on, if any is, the one that has fired most.
CREATE OR REPLACE VIEW finding_guards AS
SELECT g.finding_id, g.id AS guard_id,
       CASE WHEN NOT enabled THEN 'off'
            WHEN moment = 'stop' THEN 'stop'
            WHEN regexp_matches(definition, '(?m)^then *= *.block') THEN 'block'
            ELSE 'remind' END AS guard_state,
       guard_firings,
       (SELECT count(DISTINCT lineage_id) FROM occurrences o
        WHERE o.finding_id = g.finding_id AND occurred_at >= turned_on_at) AS hits_since_guard
FROM (SELECT *, (SELECT count(*) FROM finding_firings f
                 WHERE f.finding_id = s.finding_id AND f.guard_id = s.id
                   AND fired_at >= added_at) AS guard_firings
      FROM guards s) g
WHERE suspended_because IS NULL
QUALIFY row_number() OVER (
    PARTITION BY g.finding_id ORDER BY enabled DESC, guard_firings DESC, g.id) = 1;
