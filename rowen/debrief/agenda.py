"""What a review goes through, in the terminal or in the app, and in what order."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rowen.findings.backtest import backtest
from rowen.findings.lifecycle import PERSON
from rowen.findings.selection import precedence
from rowen.guards.language import read_guards
from rowen.recall.context import scenes_of
from rowen.register.agenda import agenda_findings, latest_occurrences, siblings, waiting_corrections
from rowen.register.drafting import guards_on_offer
from rowen.register.store import Connection
from rowen.schemas.debrief import Agenda, Correction, Need, Offer, Part, Sibling, Topic
from rowen.schemas.findings import Candidate
from rowen.schemas.views import AgendaFinding, FindingView
from rowen.text.similarity import terms

MAX_SUGGESTIONS = 8
MAX_CORRECTIONS = 7
MAX_SCENES = 2
TURNS_AFTER = 1


def load_agenda(
    db: Connection,
    project: str | None = None,
    only: Part | None = None,
    with_reviewed: bool = False,
) -> Agenda:
    """The topics come without their scenes.

    `with_reviewed` adds the promoted findings that have not happened again, and the suggestions
    after each project's first eight.
    """
    agenda = Agenda()
    rows = [] if only == "corrections" else agenda_findings(db, project, PERSON)
    if only in (None, "conflicts", "findings"):
        agenda.conflicts = _topics(row for row in rows if row.conflict)
    rows = [row for row in rows if not row.conflict]
    if only in (None, "suggestions"):
        waiting = sorted((row for row in rows if row.suggestion_rank), key=_suggestion_order)
        best = (r for r in waiting if with_reviewed or _suggestion_order(r)[0] <= MAX_SUGGESTIONS)
        agenda.suggestions = _topics(_by_project(best))
        agenda.more_suggestions = len(waiting) - len(agenda.suggestions)
        shared = (row for row in rows if row.everywhere_rank)
        agenda.everywhere = _topics(sorted(shared, key=lambda row: row.everywhere_rank or 0))
        rows = [row for row in rows if not row.suggestion_rank]
    statuses = {None: ("open", "win"), "findings": ("open",), "wins": ("win",)}.get(only, ())
    current = [row for row in rows if row.status in statuses]
    due = _clustered([row for row in current if with_reviewed or _is_due(row)])
    agenda.findings = _topics(row for row in due if row.status == "open")
    agenda.wins = _topics(row for row in due if row.status == "win")
    agenda.reviewed = len(current) - len(due)
    if only in (None, "corrections"):
        agenda.corrections = _best_corrections(db, project)
    return agenda


def best_suggestions(db: Connection, project: str | None, most: int) -> Agenda:
    """No more than `most` in all: each project's first, then each one's second, and so on."""
    waiting = [row for row in agenda_findings(db, project, PERSON) if row.suggestion_rank]
    best = sorted(waiting, key=_suggestion_order)[:most]
    return Agenda(suggestions=_topics(_by_project(best)), more_suggestions=len(waiting) - len(best))


def needing_a_decision(db: Connection) -> list[tuple[Need, AgendaFinding]]:
    """The part of the agenda that cannot do without a person: each finding once, best first."""
    rows = [row for row in agenda_findings(db, None, PERSON) if row.status == "open"]
    ranked = sorted(rows, key=importance)
    guarded = {guard.finding_id for guard in guards_on_offer(db)}
    shared = (row for row in rows if row.everywhere_rank)
    groups: dict[Need, list[AgendaFinding]] = {
        "conflict": [row for row in ranked if row.conflict],
        "back": [row for row in ranked if row.has_reopened],
        "guard": [row for row in ranked if row.id in guarded and not row.suggestion_rank],
        "ignored": [row for row in ranked if row.needs_check and _is_due(row)],
        "everywhere": sorted(shared, key=lambda row: row.everywhere_rank or 0),
        "suggestion": sorted((row for row in rows if row.suggestion_rank), key=_suggestion_order),
    }
    first: dict[str, tuple[Need, AgendaFinding]] = {}
    for need, group in groups.items():
        for row in group:
            first.setdefault(row.id, (need, row))
    return list(first.values())


def merge_targets(db: Connection, finding: FindingView, with_ended: bool = False) -> list[Sibling]:
    """The project's other findings, those with most words in common first.

    `with_ended` adds the closed and the misfiled.
    """

    def words(one: FindingView | Sibling) -> set[str]:
        return set(terms(f"{one.title} {one.how_to_apply}"))

    own = words(finding)
    others = (one for one in siblings(db, finding) if with_ended or one.status in ("open", "win"))
    return sorted(others, key=lambda one: -len(words(one) & own))


def _topics(findings: Iterable[AgendaFinding]) -> list[Topic]:
    return [Topic(finding) for finding in findings]


def _suggestion_order(finding: AgendaFinding) -> tuple[int, int]:
    return finding.suggestion_rank or 0, -finding.sessions


def _by_project(findings: Iterable[AgendaFinding]) -> list[AgendaFinding]:
    projects = defaultdict(list)
    for finding in findings:
        projects[finding.project].append(finding)
    return [finding for own in projects.values() for finding in own]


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


def add_scenes(db: Connection, topics: Sequence[Topic]) -> None:
    """This reads the events, so it waits until a topic is shown."""
    latest = latest_occurrences(db, [topic.finding.id for topic in topics], MAX_SCENES)
    cited = [one for topic in topics for one in latest[topic.finding.id]]
    scenes = iter(scenes_of(db, cited, after=TURNS_AFTER))
    for topic in topics:
        topic.scenes = [next(scenes) for _ in latest[topic.finding.id]]


def add_offers(db: Connection, topics: Sequence[Topic]) -> None:
    """This replays the project's sessions, so it too waits until a topic is shown."""
    offered = {guard.finding_id: guard for guard in guards_on_offer(db)}
    by_project = defaultdict(list)
    for topic in topics:
        topic.offer = None
        if stored := offered.get(topic.finding.id):
            by_project[stored.project].append((topic, stored))
    for project, pairs in by_project.items():
        guards = [read_guards(stored.definition)[0] for _, stored in pairs]
        results = backtest(db, project, guards, {one.id: one.finding_id for _, one in pairs})
        for (topic, stored), result in zip(pairs, results, strict=True):
            topic.offer = Offer(stored, result)


def _best_corrections(db: Connection, project: str | None) -> list[Correction]:
    """The surest candidate of each cause; of equally sure causes, the latest."""
    waiting = waiting_corrections(db, project)
    waiting.sort(key=lambda pair: (pair[1].confidence, pair[1].occurred_at), reverse=True)
    causes: dict[tuple[str, str], tuple[str, Candidate]] = {}
    for owner, one in waiting:
        causes.setdefault((owner, one.cause), (owner, one))
    best = list(causes.values())[:MAX_CORRECTIONS]
    scenes = scenes_of(db, [one for _, one in best], after=TURNS_AFTER)
    return [Correction(*pair, scene) for pair, scene in zip(best, scenes, strict=True)]
