"""Storing events once each, and loading them as lineages."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby
from operator import attrgetter

from rowen.register.forgetting import NOT_FORGOTTEN
from rowen.register.sessions import join_lineages
from rowen.register.store import Connection, Register
from rowen.schemas.events import Event, StoredEvent
from rowen.schemas.lineage import Lineage

COLUMNS = ", ".join(Event.__struct_fields__)
EVENTS_PER_LOAD = 40_000


def store_events(db: Connection, incoming: object, places: object) -> dict[int, int]:
    """Add the events that no transcript has given before; return how many, by transcript.

    Both arguments are Arrow tables. `incoming` has an `Event`'s columns, `transcript_id`, and
    `arrival`, its order. `places` has each transcript's `transcript_id`, `agent`, `directory`,
    `identity`, `project` and `event_count`.
    """
    db.register("arrived", incoming)
    db.register("places", places)
    db.execute(
        f"""CREATE OR REPLACE TEMP VIEW incoming AS SELECT i.* FROM arrived i
            JOIN places p USING (transcript_id) WHERE {NOT_FORGOTTEN}"""
    )
    add_sessions(db)
    db.execute(
        """CREATE OR REPLACE TEMP TABLE sightings AS
           SELECT i.arrival, i.session_id,
                  coalesce(e.session_id, first(i.session_id) OVER copies) AS owner,
                  e.session_id IS NULL AND row_number() OVER copies = 1 AS is_new
           FROM incoming i LEFT JOIN stored_events e USING (entry_id, block)
           WINDOW copies AS (PARTITION BY i.entry_id, i.block ORDER BY i.arrival)"""
    )
    db.execute(
        f"""INSERT INTO stored_events (transcript_id, position, {COLUMNS})
            SELECT i.transcript_id, n.position, {COLUMNS} FROM incoming i JOIN (
                SELECT arrival, event_count - 1
                       + row_number() OVER (PARTITION BY transcript_id ORDER BY arrival) AS position
                FROM incoming JOIN places USING (transcript_id) JOIN sightings USING (arrival)
                WHERE is_new
            ) n USING (arrival) ORDER BY arrival"""
    )
    sharing = db.execute(
        "SELECT DISTINCT session_id, owner FROM sightings WHERE session_id != owner"
    )
    join_lineages(db, sharing.fetchall())
    added = db.execute(
        """SELECT transcript_id, count(*) FROM incoming JOIN sightings USING (arrival)
           WHERE is_new GROUP BY ALL"""
    )
    return dict(added.fetchall())


def add_sessions(db: Connection) -> None:
    db.execute(
        """MERGE INTO sessions s
           USING (
               SELECT * FROM (
                   SELECT session_id, arg_min(transcript_id, arrival) AS transcript_id,
                          min(occurred_at) AS started_at, max(occurred_at) AS ended_at
                   FROM incoming GROUP BY ALL
               ) JOIN places USING (transcript_id)
           ) i ON s.session_id = i.session_id
           WHEN MATCHED THEN UPDATE SET started_at = least(s.started_at, i.started_at),
                                        ended_at = greatest(s.ended_at, i.ended_at)
           WHEN NOT MATCHED THEN
               INSERT (session_id, lineage_id, project, agent, directory, identity,
                       started_at, ended_at)
               VALUES (i.session_id, i.session_id, i.project, i.agent, i.directory, i.identity,
                       i.started_at, i.ended_at)"""
    )


def lineages_of(register: Register, transcript_ids: Collection[int]) -> Iterator[Lineage]:
    """The lineages that have events in these transcripts, newest first, a few loaded at a time."""
    with register.read() as db:
        wanted = db.execute(
            """SELECT lineage_id, arg_min(project, (started_at, session_id)), sum(events)
               FROM (SELECT transcript_id, session_id, count(*) AS events
                     FROM stored_events GROUP BY ALL)
               JOIN sessions USING (session_id) GROUP BY lineage_id
               HAVING bool_or(transcript_id IN (SELECT unnest(?::INT[])))
               ORDER BY max(ended_at) DESC, lineage_id""",
            [list(transcript_ids)],
        ).fetchall()
    while wanted:
        projects, size = {}, 0
        while wanted and size < EVENTS_PER_LOAD:
            lineage_id, project, events = wanted.pop(0)
            projects[lineage_id] = project
            size += events
        with register.read() as db:
            loaded = load_events(db, list(projects))
        for lineage_id, project in projects.items():
            yield Lineage(lineage_id, project, loaded.pop(lineage_id, []))


def load_events(db: Connection, lineage_ids: list[str]) -> dict[str, list[StoredEvent]]:
    """Timestamps can step backwards, so within a transcript the file's order is kept."""
    owners = dict(
        db.execute(
            """SELECT session_id, lineage_id FROM sessions
               WHERE lineage_id IN (SELECT unnest(?::VARCHAR[]))""",
            [lineage_ids],
        ).fetchall()
    )
    rows = db.execute(
        f"""SELECT {COLUMNS}, transcript_id, position FROM stored_events
            WHERE session_id IN (SELECT unnest(?::VARCHAR[])) ORDER BY transcript_id, position""",
        [list(owners)],
    ).fetchall()
    events = (StoredEvent(*row[:-2], transcript_id=row[-2], position=row[-1]) for row in rows)
    streams = defaultdict(list)
    for (_, lineage_id), stream in groupby(
        events, lambda event: (event.transcript_id, owners[event.session_id])
    ):
        streams[lineage_id].append(list(stream))
    return {
        lineage_id: list(heapq.merge(*parts, key=attrgetter("occurred_at")))
        for lineage_id, parts in streams.items()
    }
