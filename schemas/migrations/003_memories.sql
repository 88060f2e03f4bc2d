-- A copy of the lines in ledgers/harvest-runs, refreshed by every `rowen remember`.
CREATE TABLE memory_ledger (line JSON NOT NULL);

CREATE VIEW memory_attempts AS
SELECT (line ->> 'ts')::TIMESTAMP AS attempted_at,
       line ->> 'store' AS store,
       line ->> 'status' AS status,
       (line ->> 'ok')::BOOLEAN AS ok,
       coalesce((line ->> 'inDoubt')::BOOLEAN, false) AS in_doubt,
       line ->> 'memoryId' AS memory_id,
       line ->> 'eventId' AS event_id,
       (line ->> 'ms')::BIGINT AS latency_ms,
       line ->> 'error' AS error,
       line ->> '$.payload.text' AS text,
       line ->> '$.payload.app_id' AS app_id,
       line ->> '$.payload.run_id' AS run_id,
       line ->> '$.payload.metadata.type' AS type,
       line ->> '$.payload.metadata.importance' AS importance,
       line ->> '$.payload.metadata.trigger' AS trigger,
       line ->> '$.payload.metadata.source' AS source,
       line ->> 'again' AS again,
       (line ->> 'resolvedAt')::TIMESTAMP AS resolved_at,
       line -> 'payload' AS payload,
       line -> 'body' AS body
FROM memory_ledger;

CREATE VIEW memories AS
SELECT * EXCLUDE (status, ok, in_doubt, error) FROM memory_attempts WHERE ok;
