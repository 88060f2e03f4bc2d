-- The turns that may teach. `Lineage.typed_turns` is the same rule.
CREATE VIEW typed_turns AS
SELECT * FROM events
WHERE kind = 'prompt' AND form IS DISTINCT FROM 'imported'
  AND (subagent_id IS NULL OR form IN ('feedback', 'answer'))
  AND entry_id NOT IN (
      SELECT unnest(json_extract_string(detail, '$.taken_back[*]'))
      FROM stored_events WHERE form = 'rewind'
  );
