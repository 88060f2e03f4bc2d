"""What a debrief goes through, and in what order."""

from collections import defaultdict

from rowen.findings.lifecycle import PERSON
from rowen.findings.selection import precedence
from rowen.register.agenda import (
    agenda_findings,
    latest_occurrences,
    turns_around,
    waiting_corrections,
)
from rowen.register.store import Connection
from rowen.schemas.debrief import Agenda, Correction, Part, Scene, Topic, Turn
from rowen.schemas.findings import Candidate
from rowen.schemas.views import AgendaFinding, Occurrence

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
    cited = [o.event_id for one in findings for o in latest[one.id] if o.event_id]
    turns = turns_around(db, cited, TURNS_BEFORE)
    return [Topic(one, [_scene(o, turns) for o in latest[one.id]]) for one in findings]


def _best_corrections(db: Connection, project: str | None) -> list[Correction]:
    """The surest candidate of each cause; of equally sure causes, the latest."""
    waiting = waiting_corrections(db, project)
    waiting.sort(key=lambda pair: (pair[1].confidence, pair[1].occurred_at), reverse=True)
    causes: dict[tuple[str, str], tuple[str, Candidate]] = {}
    for owner, one in waiting:
        causes.setdefault((owner, one.cause), (owner, one))
    best = list(causes.values())[:MAX_CORRECTIONS]
    turns = turns_around(db, [one.event_id for _, one in best], TURNS_BEFORE)
    return [Correction(owner, one, _scene(one, turns)) for owner, one in best]


def _scene(
    cited: Occurrence | Candidate, turns: dict[tuple[str | None, bool], list[Turn]]
) -> Scene:
    before = turns[cited.event_id, True]
    after = turns[cited.event_id, False][:TURNS_AFTER]
    return Scene(cited.session_id, cited.occurred_at, cited.quote, before, after)
