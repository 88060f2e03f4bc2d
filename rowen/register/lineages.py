"""Loading stored events as lineages, so few at a time that memory stays bounded."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from rowen.register.rows import column
from rowen.register.store import Connection, Register
from rowen.register.transcripts import ONLY_SUGGESTS
from rowen.schemas.events import Event, StoredEvent
from rowen.schemas.lineage import Lineage, Stretch

EVENTS_PER_LOAD = 10_000
EVENTS_PER_STRETCH = 50_000
# The last fields are only for backtests.
READ_COLUMNS = ", ".join(Event.__struct_fields__[: Event.__struct_fields__.index("calls")])


def each_lineage(register: Register, transcript_ids: Collection[int]) -> Iterator[Lineage]:
    """The lineages that have events in these transcripts, newest first."""
    with register.read() as db:
        loads = group_lineages(db, transcript_ids)
    for stretches in loads:
        yield from load_lineages(register, stretches)


def group_lineages(
    db: Connection, transcript_ids: Collection[int], newest_first: bool = True
) -> list[list[Stretch]]:
    """The lineages that have events in these transcripts, a load at a time.

    If not newest first, they come as they were stored, so that a load decompresses little else.
    """
    order = "max(ended_at) DESC" if newest_first else "min(transcript_id)"
    wanted = db.execute(
        f"""SELECT lineage_id, arg_min(project, (started_at, session_id)), stretch, sum(events)
            FROM (SELECT transcript_id, session_id, position // {EVENTS_PER_STRETCH} AS stretch,
                         count(*) AS events
                  FROM stored_events WHERE NOT {ONLY_SUGGESTS} GROUP BY ALL)
            JOIN sessions USING (session_id) GROUP BY lineage_id, stretch
            HAVING bool_or(transcript_id IN (SELECT unnest(?::INT[])))
            ORDER BY {order}, lineage_id, stretch DESC""",
        [list(transcript_ids)],
    ).fetchall()
    loads: list[list[Stretch]] = []
    size = 0
    for lineage_id, project, number, events in wanted:
        if not loads or size + events > EVENTS_PER_LOAD or loads[-1][0].number != number:
            loads.append([])
            size = 0
        loads[-1].append(Stretch(lineage_id, project, number))
        size += events
    return loads


def load_lineages(register: Register, stretches: Sequence[Stretch]) -> list[Lineage]:
    """One load. Timestamps can step backwards, so within a transcript the file's order is kept."""
    streams: dict[str, dict[int, list[StoredEvent]]] = defaultdict(lambda: defaultdict(list))
    start = stretches[0].number * EVENTS_PER_STRETCH
    with register.read() as db:
        result = db.execute(
            f"""SELECT {READ_COLUMNS}, transcript_id, position, lineage_id
                FROM stored_events JOIN sessions USING (session_id)
                WHERE lineage_id IN (SELECT unnest(?::VARCHAR[])) AND position BETWEEN ? AND ?
                  AND NOT {ONLY_SUGGESTS}""",
            [[one.lineage_id for one in stretches], start, start + EVENTS_PER_STRETCH - 1],
        )
        while rows := result.fetchmany(2048):
            for *fields, transcript_id, position, lineage_id in rows:
                event = StoredEvent(*fields, transcript_id=transcript_id, position=position)
                streams[lineage_id][transcript_id].append(event)
    return [
        Lineage(one.lineage_id, one.project, merged(streams[one.lineage_id])) for one in stretches
    ]


def merged(by_transcript: dict[int, list[StoredEvent]]) -> list[StoredEvent]:
    in_order = (
        sorted(by_transcript[id_], key=attrgetter("position")) for id_ in sorted(by_transcript)
    )
    return list(heapq.merge(*in_order, key=attrgetter("occurred_at")))


class Content(NamedTuple):
    digest: int
    """Differs if any event does."""
    transcript_ids: list[int]


def stretch_contents(
    db: Connection, lineage_ids: Collection[str]
) -> dict[tuple[str, int], Content]:
    """By lineage and stretch number."""
    rows = db.execute(
        f"""SELECT lineage_id, position // {EVENTS_PER_STRETCH}, sum(hash(e)),
                   list(DISTINCT transcript_id)
            FROM stored_events e JOIN sessions USING (session_id)
            WHERE lineage_id IN (SELECT unnest(?::VARCHAR[])) AND NOT {ONLY_SUGGESTS}
            GROUP BY 1, 2""",
        [list(lineage_ids)],
    )
    return {(lineage, number): Content(*rest) for lineage, number, *rest in rows.fetchall()}


def stretch_events(db: Connection, stretches: Sequence[Stretch]) -> list[str]:
    """The ids of the events in some stretches that have a detector's candidate."""
    return column(
        db,
        f"""SELECT c.event_id FROM stored_candidates c JOIN sessions USING (session_id)
            JOIN (SELECT unnest(?::VARCHAR[]) AS lineage_id, unnest(?::INT[]) AS number)
                 USING (lineage_id)
            JOIN stored_events e ON e.session_id = c.session_id
                 AND entry_id || ':' || block = c.event_id
                 AND position // {EVENTS_PER_STRETCH} = number
            WHERE origin = 'detector'""",
        [[one.lineage_id for one in stretches], [one.number for one in stretches]],
    )
