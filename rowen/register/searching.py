"""What the search and its index read. An event's key joins its transcript and position."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from rowen.register.conversations import TAKEN_BACK
from rowen.register.rows import column, records
from rowen.register.store import Connection
from rowen.schemas.findings import EVERYWHERE

POSITION_BITS = 24
KEY = f"((transcript_id::BIGINT << {POSITION_BITS}) + position)"
BATCH_ROWS = 2048
# A sort holds all of its texts in memory.
TRANSCRIPTS_PER_SORT = 100
# Never thinking, nor a tool's output that was kept because it reads like an order.
IS_SEARCHED = """(
    kind IN ('prompt', 'reply', 'blocked_question')
    OR kind = 'tool_call' AND coalesce(action, '') NOT IN ('read', 'search')
    OR kind = 'tool_error' AND form IS DISTINCT FROM 'collateral'
    OR form IN ('handover', 'diagnostic'))"""
DIGEST = "bit_xor(hash(position, byte_offset, occurred_at, reader_version))::VARCHAR"


class Extent(NamedTuple):
    """A transcript's events up to a position. The digest changes if they are read anew or cut."""

    end: int
    digest: str


class KeyedEvent(Struct):
    key: int
    event_id: str
    kind: str
    text: str
    session_id: str
    project: str
    occurred_at: datetime
    subagent_id: str | None
    tool: str | None
    action: str | None
    form: str | None
    call_id: str | None

    @property
    def is_error(self) -> bool:
        return self.kind == "tool_error" or self.form == "diagnostic"


class SearchedFinding(Struct):
    id: str
    project: str
    title: str
    how_to_apply: str
    created_at: datetime


def stored_redaction(db: Connection) -> str:
    return str(column(db, "SELECT version FROM redaction"))


def extents(db: Connection) -> dict[int, Extent]:
    rows = db.execute(
        f"""SELECT transcript_id, max(position) + 1, {DIGEST}
            FROM stored_events JOIN transcripts USING (transcript_id) GROUP BY ALL"""
    )
    return {transcript: Extent(end, digest) for transcript, end, digest in rows.fetchall()}


def have_only_grown(db: Connection, before: Mapping[int, Extent]) -> bool:
    rows = db.execute(
        f"""SELECT transcript_id, {DIGEST} FROM stored_events JOIN transcripts USING (transcript_id)
            JOIN (SELECT unnest(?::INT[]) AS transcript_id, unnest(?::INT[]) AS stop)
            USING (transcript_id) WHERE position < stop GROUP BY ALL""",
        [list(before), [extent.end for extent in before.values()]],
    )
    return dict(rows.fetchall()) == {one: extent.digest for one, extent in before.items()}


def texts_from(db: Connection, starts: Mapping[int, int]) -> Iterator[tuple[int, str, bytes]]:
    """The key, kind and UTF-8 text of these transcripts' searched events, from a position on."""
    ids = sorted(starts)
    for at in range(0, len(ids), TRANSCRIPTS_PER_SORT):
        some = ids[at : at + TRANSCRIPTS_PER_SORT]
        rows = db.execute(
            f"""SELECT {KEY} AS key, kind, encode(text) FROM stored_events
                JOIN (SELECT unnest(?::INT[]) AS transcript_id, unnest(?::INT[]) AS start)
                USING (transcript_id) WHERE transcript_id BETWEEN {some[0]} AND {some[-1]}
                AND position >= start AND {IS_SEARCHED} ORDER BY key""",
            [some, [starts[one] for one in some]],
        )
        while batch := rows.fetchmany(BATCH_ROWS):
            yield from batch


def sessions_by_transcript(db: Connection, project: str | None) -> dict[int, str]:
    rows = db.execute(
        """SELECT DISTINCT transcript_id, session_id FROM stored_events
           WHERE session_id IN (SELECT session_id FROM sessions WHERE $1 IS NULL OR project = $1)
           ORDER BY ALL""",
        [project],
    )
    return dict(rows.fetchall())


def keys_matching(
    db: Connection, transcripts: Iterable[int], patterns: Collection[str]
) -> set[int]:
    """The searched events whose text has all of some patterns, in any letter case."""
    matches = " AND ".join(["regexp_matches(text, ?, 'i')"] * len(patterns))
    query = f"""SELECT {KEY} FROM stored_events
                WHERE transcript_id IN ({_listed(transcripts)}) AND {IS_SEARCHED} AND {matches}"""
    return set(column(db, query, list(patterns)))


def events_at(db: Connection, keys: Collection[int], project: str | None) -> list[KeyedEvent]:
    """In the order of their keys."""
    transcripts = {key >> POSITION_BITS for key in keys}
    return records(
        db,
        KeyedEvent,
        f"""SELECT {KEY} AS key, entry_id || ':' || block AS event_id, kind, text, session_id,
                   project, occurred_at, subagent_id, tool, action, form, call_id
            FROM stored_events JOIN sessions USING (session_id)
            WHERE transcript_id IN ({_listed(transcripts)}) AND ($1 IS NULL OR project = $1)
            AND {KEY} IN (SELECT unnest(string_split($2, ','))::BIGINT) ORDER BY key""",
        [project, _listed(keys)],
    )


def without_taken_back(db: Connection, events: list[KeyedEvent]) -> list[KeyedEvent]:
    """Less the prompts that the user rewound, which a resumed session may have done."""
    if all(one.kind != "prompt" for one in events):
        return events
    entry_ids = set(column(db, TAKEN_BACK.format(events="stored_events")))
    return [
        one
        for one in events
        if one.kind != "prompt" or one.event_id.rpartition(":")[0] not in entry_ids
    ]


def _listed(numbers: Iterable[int]) -> str:
    """DuckDB takes a long list far faster as text than as a parameter."""
    return ",".join(map(str, numbers)) or "-1"


def searched_findings(
    db: Connection, project: str | None, for_agent: bool
) -> list[SearchedFinding]:
    """Of a rule that holds everywhere, only the text travels."""
    return records(
        db,
        SearchedFinding,
        """SELECT id, project, if(project = $2, '', title) AS title, how_to_apply, created_at
           FROM stored_findings WHERE merged_into IS NULL AND status != 'misfiled'
           AND ($1 IS NULL OR project IN ($1, $2))
           AND (NOT $3 OR status = 'open' AND class NOT IN ('process-win', 'injection-attempt'))
           ORDER BY id""",
        [project, EVERYWHERE, for_agent],
    )


def injected_events(db: Connection) -> set[str]:
    """Those that were ever taken for an injection attempt, whether or not a finding came of it."""
    return set(
        column(
            db,
            """SELECT event_id FROM stored_candidates WHERE class = 'injection-attempt'
               UNION SELECT event_id FROM stored_occurrences WHERE finding_id IN (
                   SELECT id FROM stored_findings WHERE class = 'injection-attempt')""",
        )
    )
