"""How the sessions went: their friction over time, and the course of the roughest."""

from collections import Counter, defaultdict

from rowen.register.rows import Row, select
from rowen.register.store import Connection
from rowen.web.periods import Periods

MAX_TIMELINES = 40

STANDING = "coalesce(outcome, '') NOT IN ('noise', 'unsupported', 'leak')"
# An event that both a detector and a model saw counts once.
TROUBLE = f"""
    SELECT event_id, any_value(session_id) AS session_id, min(class) AS class,
           arg_min(title, (class, origin)) AS title
    FROM stored_candidates WHERE class IN ('correction', 'friction') AND {STANDING}
    GROUP BY event_id
"""
LINEAGES = f"""
    SELECT * FROM (
        SELECT lineage_id, arg_min(project, started_at) AS project, any_value(agent) AS agent,
               min(started_at) AS started_at, sum(coalesce(compactions, 0)) AS compactions,
               sum(coalesce(correction, 0)) AS correction, sum(coalesce(friction, 0)) AS friction
        FROM sessions
        LEFT JOIN (SELECT session_id, count(*) AS compactions FROM stored_events
                   WHERE kind = 'compaction' AND subagent_id IS NULL GROUP BY ALL
                  ) USING (session_id)
        LEFT JOIN (SELECT session_id, count(*) FILTER (class = 'correction') AS correction,
                          count(*) FILTER (class = 'friction') AS friction
                   FROM ({TROUBLE}) GROUP BY ALL) USING (session_id)
        GROUP BY lineage_id)
    WHERE project = coalesce(?, project) ORDER BY started_at, lineage_id
"""
# Placed by their order, since by the clock a night's pause would take up most of the line.
MARKS = f"""
    SELECT lineage_id, place, occurred_at, compact_event_id, title,
           coalesce(class, kind) AS mark
    FROM (SELECT lineage_id, event_id, kind, occurred_at, compact_event_id, subagent_id,
                 percent_rank() OVER (PARTITION BY lineage_id
                                      ORDER BY occurred_at, transcript_id, position) AS place
          FROM events WHERE lineage_id IN (SELECT unnest(?::VARCHAR[])))
    LEFT JOIN ({TROUBLE}) USING (event_id)
    WHERE class IS NOT NULL OR (kind IN ('prompt', 'compaction') AND subagent_id IS NULL)
    ORDER BY place
"""
DROPPED = f"""
    SELECT compact_event_id, arg_min(quote, origin) FROM stored_candidates
    WHERE class = 'compact-delta' AND {STANDING} GROUP BY compact_event_id, event_id
    ORDER BY min(occurred_at)
"""


def load_sessions(db: Connection, project: str | None) -> list[Row]:
    """One row for each lineage, oldest first."""
    return select(db, LINEAGES, [project])


def friction_over_time(sessions: list[Row]) -> Row:
    """The `periods`, and for each that has sessions, their mean corrections and friction."""
    # A transcript with no times at all gets the epoch, which would stretch the axis over decades.
    dated = [one for one in sessions if one["started_at"].year > 1970] or sessions
    periods = Periods.spanning([session["started_at"] for session in dated])
    sums: dict[int, Counter[str]] = defaultdict(Counter)
    for session in dated:
        sums[periods.index(session["started_at"])].update(
            sessions=1, correction=session["correction"], friction=session["friction"]
        )
    bars = [
        {"index": index, "sessions": total["sessions"]}
        | {name: total[name] / total["sessions"] for name in ("correction", "friction")}
        for index, total in sums.items()
    ]
    highest = max(bar["correction"] + bar["friction"] for bar in bars)
    return {"periods": periods, "bars": bars, "top": int(highest) + 1}


def timelines(db: Connection, sessions: list[Row]) -> list[Row]:
    """The sessions with most compactions and trouble, each with its `marks` in order."""

    def roughness(session: Row) -> tuple[int, int]:
        return session["compactions"], session["correction"] + session["friction"]

    rough = sorted((one for one in sessions if any(roughness(one))), key=roughness)[::-1]
    shown: dict[str, Row] = {
        one["lineage_id"]: one | {"marks": []} for one in rough[:MAX_TIMELINES]
    }
    dropped = defaultdict(list)
    for compaction, quote in db.execute(DROPPED).fetchall():
        dropped[compaction].append(quote)
    for mark in select(db, MARKS, [list(shown)]):
        mark["dropped"] = dropped[mark["compact_event_id"]] if mark["mark"] == "compaction" else []
        shown[mark["lineage_id"]]["marks"].append(mark)
    return sorted(shown.values(), key=lambda one: not any(m["dropped"] for m in one["marks"]))
