-- What the transcript and its reader were like when it was last looked at.
ALTER TABLE transcripts ADD COLUMN stamp VARCHAR DEFAULT '';
-- The versions that made its stored events and candidates. Work of another version is redone.
ALTER TABLE transcripts ADD COLUMN reader_version VARCHAR DEFAULT '';
ALTER TABLE transcripts ADD COLUMN detector_version VARCHAR DEFAULT '';
-- Events before this position came from content that the file has since lost.
ALTER TABLE transcripts ADD COLUMN first_position INTEGER DEFAULT 0;
-- Why it is set aside until it, or its reader, changes.
ALTER TABLE transcripts ADD COLUMN problem VARCHAR;

-- Offsets step backwards only where a file was replaced.
UPDATE transcripts t SET first_position = restart.position
FROM (SELECT transcript_id, max(position) AS position FROM (
          SELECT transcript_id, position FROM stored_events
          QUALIFY byte_offset < lag(byte_offset) OVER (PARTITION BY transcript_id ORDER BY position)
      ) GROUP BY transcript_id) restart
WHERE t.transcript_id = restart.transcript_id;

-- A file that was cut short, or a JSON document that was damaged, may have given nothing since.
UPDATE transcripts t SET first_position = event_count
WHERE (path ILIKE '%.json' AND transcript_id IN (SELECT transcript_id FROM skipped_lines))
   OR read_bytes <= (SELECT arg_max(byte_offset, position) FROM stored_events e
                     WHERE e.transcript_id = t.transcript_id);

-- A run counts once, however many of its requests fail on one event.
ALTER TABLE failures ADD COLUMN run_id VARCHAR;

-- Findings whose evidence has changed, until a harvest has reworded, kept or withdrawn them.
CREATE TABLE outdated_findings (finding_id VARCHAR NOT NULL);

-- A withdrawn finding keeps only its history, its deliveries and this row.
CREATE TABLE withdrawn_findings (finding_id VARCHAR NOT NULL, project VARCHAR NOT NULL);

-- The findings that a person has had a say on. No new version of an extractor changes them.
CREATE VIEW decided_findings AS
SELECT DISTINCT unnest([id, coalesce(merged_into, id)]) AS finding_id FROM stored_findings
WHERE tier = 'human-reviewed' OR status IN ('closed', 'misfiled') OR imported IS NOT NULL
   OR id IN (SELECT finding_id FROM history
             WHERE actor IN ('person', 'import') AND change != 'weakened');
