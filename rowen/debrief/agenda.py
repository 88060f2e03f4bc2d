"""What a debrief goes through, and in what order."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from rowen.findings.lifecycle import PERSON
from rowen.findings.selection import precedence
from rowen.register.candidates import load_candidates
from rowen.register.rows import Row, select
from rowen.register.store import Connection
from rowen.schemas.debrief import Agenda, Correction, Part, Scene, Topic, Turn
from rowen.schemas.findings import Candidate

MAX_CORRECTIONS = 7
MAX_SCENES = 2
TURNS_BEFORE, TURNS_AFTER = 3, 1

STANDING = f"""
    SELECT f.*, s.rank, s.reason AS selection_reason, g.goal_id, g.goal_prompt,
           e.told, e.told_hits, e.needs_check, p.compactions, p.draft AS prevention,
           coalesce(f.last_seen > coalesce(h.decided_at, f.created_at), false) AS has_news,
           coalesce(h.reopened_at > coalesce(h.decided_at, f.created_at), false) AS has_reopened
    FROM findings f
    JOIN effects e ON e.finding_id = f.id
    LEFT JOIN selection s ON s.finding_id = f.id
    LEFT JOIN preventions p ON p.finding_id = f.id
    LEFT JOIN (SELECT * FROM occurrences WHERE goal_id IS NOT NULL
               QUALIFY row_number() OVER (PARTITION BY finding_id ORDER BY occurred_at DESC) = 1
              ) g ON g.finding_id = f.id
    LEFT JOIN (SELECT finding_id, max(changed_at) FILTER (actor = '{PERSON}') AS decided_at,
                      max(changed_at) FILTER (change = 'reopened') AS reopened_at
               FROM history GROUP BY finding_id) h ON h.finding_id = f.id
    WHERE f.status IN ('open', 'win') AND f.project = coalesce(?, f.project)
    ORDER BY f.sessions DESC, f.last_seen DESC, f.id
"""
# The latest occurrence of each of a finding's latest sessions.
LATEST_OCCURRENCES = f"""
    SELECT * FROM (
        SELECT * FROM occurrences QUALIFY row_number() OVER (
            PARTITION BY finding_id, lineage_id ORDER BY occurred_at DESC, event_id) = 1)
    QUALIFY row_number() OVER (
        PARTITION BY finding_id ORDER BY quote IS NULL, occurred_at DESC, event_id) <= {MAX_SCENES}
    ORDER BY occurred_at DESC
"""
WAITING = """
    outcome = 'waiting' AND class = 'correction' AND project = coalesce(?, project)
    AND event_id NOT IN (SELECT key FROM stored_occurrences)
"""
# Most tool results are stored without text, so a wide window is needed to find a few turns.
NEIGHBOURS = """
    SELECT cited.event_id, near.position < cited.position AS is_before,
           near.kind, near.tool, near.text
    FROM events cited JOIN stored_events near ON near.transcript_id = cited.transcript_id
         AND near.position BETWEEN cited.position - 20 AND cited.position + 20
    WHERE cited.event_id IN (SELECT unnest(?::VARCHAR[]))
      AND near.position != cited.position AND near.kind != 'thinking' AND near.text != ''
    ORDER BY near.position
"""


def load_agenda(
    db: Connection,
    project: str | None = None,
    only: Part | None = None,
    with_reviewed: bool = False,
) -> Agenda:
    """A promoted finding is left out until it happens again, unless `with_reviewed`."""
    statuses = {None: ("open", "win"), "findings": ("open",), "wins": ("win",), "corrections": ()}
    standing = [row for row in select(db, STANDING, [project]) if row["status"] in statuses[only]]
    due = [row for row in standing if with_reviewed or is_due(row)]
    topics = with_scenes(db, clustered(due))
    return Agenda(
        findings=[topic for topic in topics if topic.finding["status"] == "open"],
        wins=[topic for topic in topics if topic.finding["status"] == "win"],
        corrections=best_corrections(db, project) if only in (None, "corrections") else [],
        reviewed=len(standing) - len(due),
    )


def is_due(finding: Row) -> bool:
    return bool(
        finding["tier"] != "human-reviewed" or finding["has_news"] or finding["has_reopened"]
    )


def cluster_of(finding: Row) -> tuple[str, str, str | None]:
    return finding["status"], finding["project"], finding["goal_id"]


def clustered(findings: list[Row]) -> list[Row]:
    """Each goal's or project's findings together, the cluster with the most important first."""
    clusters = defaultdict(list)
    for finding in sorted(findings, key=importance):
        clusters[cluster_of(finding)].append(finding)
    return [finding for cluster in clusters.values() for finding in cluster]


def importance(finding: Row) -> tuple[bool, bool, int]:
    """Those that a note or a fix has failed to stop, then what the agent is told, then the rest."""
    persists = finding["has_reopened"] or finding["needs_check"] or finding["prevention"]
    return not persists, finding["rank"] is None, precedence(finding)


def with_scenes(db: Connection, findings: list[Row]) -> list[Topic]:
    topics = {finding["id"]: Topic(finding, []) for finding in findings}
    cited = [row for row in select(db, LATEST_OCCURRENCES) if row["finding_id"] in topics]
    scenes = [Scene(row["session_id"], row["occurred_at"], row["quote"]) for row in cited]
    surround(db, scenes, [row["event_id"] for row in cited])
    for row, scene in zip(cited, scenes, strict=True):
        topics[row["finding_id"]].scenes.append(scene)
    return list(topics.values())


def best_corrections(db: Connection, project: str | None) -> list[Correction]:
    """The surest candidate of each cause; of equally sure causes, the latest."""

    def strength(pair: tuple[str, Candidate]) -> tuple[float, datetime]:
        return pair[1].confidence, pair[1].occurred_at

    causes: dict[tuple[str, str], Correction] = {}
    for owner, one in sorted(load_candidates(db, WAITING, [project]), key=strength, reverse=True):
        scene = Scene(one.session_id, one.occurred_at, one.quote)
        causes.setdefault((owner, one.cause), Correction(owner, one, scene))
    best = list(causes.values())[:MAX_CORRECTIONS]
    surround(db, [one.scene for one in best], [one.candidate.event_id for one in best])
    return best


def surround(db: Connection, scenes: Sequence[Scene], event_ids: Sequence[str | None]) -> None:
    """Give each scene the turns around its event."""
    turns = defaultdict(list)
    for row in select(db, NEIGHBOURS, [list(filter(None, event_ids))]):
        turns[row["event_id"], row["is_before"]].append(Turn(row["kind"], row["tool"], row["text"]))
    for scene, event_id in zip(scenes, event_ids, strict=True):
        scene.before = turns[event_id, True][-TURNS_BEFORE:]
        scene.after = turns[event_id, False][:TURNS_AFTER]
