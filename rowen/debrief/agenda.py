"""What a debrief goes through, and in what order."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from rowen.findings.lifecycle import PERSON
from rowen.findings.selection import precedence
from rowen.register.agenda import (
    agenda_findings,
    latest_occurrences,
    turns_around,
    waiting_corrections,
)
from rowen.register.store import Connection
from rowen.schemas.debrief import Agenda, Correction, Part, Scene, Topic
from rowen.schemas.findings import Candidate
from rowen.schemas.views import AgendaFinding

MAX_CORRECTIONS = 7
MAX_SCENES = 2
TURNS_BEFORE, TURNS_AFTER = 3, 1


def load_agenda(
    db: Connection,
    project: str | None = None,
    only: Part | None = None,
    with_reviewed: bool = False,
) -> Agenda:
    """A promoted finding is left out until it happens again, unless `with_reviewed`."""
    statuses = {None: ("open", "win"), "findings": ("open",), "wins": ("win",), "corrections": ()}
    current = [row for row in agenda_findings(db, project, PERSON) if row.status in statuses[only]]
    due = [row for row in current if with_reviewed or _is_due(row)]
    topics = _with_scenes(db, _clustered(due))
    return Agenda(
        findings=[topic for topic in topics if topic.finding.status == "open"],
        wins=[topic for topic in topics if topic.finding.status == "win"],
        corrections=_best_corrections(db, project) if only in (None, "corrections") else [],
        reviewed=len(current) - len(due),
    )


def _is_due(finding: AgendaFinding) -> bool:
    return finding.tier != "human-reviewed" or finding.has_news or finding.has_reopened


def _clustered(findings: list[AgendaFinding]) -> list[AgendaFinding]:
    """Each goal's or project's findings together, the cluster with the most important first."""
    clusters = defaultdict(list)
    for finding in sorted(findings, key=importance):
        clusters[finding.status, finding.project, finding.goal_id].append(finding)
    return [finding for cluster in clusters.values() for finding in cluster]


def importance(finding: AgendaFinding) -> tuple[bool, bool, int]:
    """Those that a note or a fix has failed to stop, then what the agent is told, then the rest."""
    persists = finding.has_reopened or finding.needs_check or finding.prevention
    return not persists, finding.rank is None, precedence(finding)


def _with_scenes(db: Connection, findings: list[AgendaFinding]) -> list[Topic]:
    latest = latest_occurrences(db, MAX_SCENES)
    topics = [
        Topic(one, [Scene(o.session_id, o.occurred_at, o.quote) for o in latest[one.id]])
        for one in findings
    ]
    scenes = [scene for topic in topics for scene in topic.scenes]
    _add_turns(db, scenes, [o.event_id for one in findings for o in latest[one.id]])
    return topics


def _best_corrections(db: Connection, project: str | None) -> list[Correction]:
    """The surest candidate of each cause; of equally sure causes, the latest."""

    def strength(pair: tuple[str, Candidate]) -> tuple[float, datetime]:
        return pair[1].confidence, pair[1].occurred_at

    causes: dict[tuple[str, str], Correction] = {}
    for owner, one in sorted(waiting_corrections(db, project), key=strength, reverse=True):
        scene = Scene(one.session_id, one.occurred_at, one.quote)
        causes.setdefault((owner, one.cause), Correction(owner, one, scene))
    best = list(causes.values())[:MAX_CORRECTIONS]
    _add_turns(db, [one.scene for one in best], [one.candidate.event_id for one in best])
    return best


def _add_turns(db: Connection, scenes: Sequence[Scene], event_ids: Sequence[str | None]) -> None:
    """Give each scene the turns around its event."""
    turns = turns_around(db, list(filter(None, event_ids)))
    for scene, event_id in zip(scenes, event_ids, strict=True):
        scene.before = turns[event_id, True][-TURNS_BEFORE:]
        scene.after = turns[event_id, False][:TURNS_AFTER]
