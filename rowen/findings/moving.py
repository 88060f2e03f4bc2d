"""Moving history to the projects where it now belongs."""

from collections import Counter, defaultdict

from rowen.findings.lifecycle import Findings
from rowen.home.settings import Projects
from rowen.projects import aliased, identify_again
from rowen.projects.joins import find_joins
from rowen.register import sessions
from rowen.register.guards import move_guards
from rowen.register.sessions import Place
from rowen.register.store import Connection
from rowen.schemas.findings import EVERYWHERE, TIERS, Finding


def due_moves(db: Connection, config: Projects) -> dict[Place, Place]:
    """The places whose project or identity is now another, each with what it becomes."""
    identities = {
        place: identify_again(place.directory, place.identity) for place in sessions.load_places(db)
    }
    joins = find_joins((place.directory, identity) for place, identity in identities.items())
    now = {
        place: Place(aliased(place.directory, identity, config, joins), place.directory, identity)
        for place, identity in identities.items()
    }
    return {old: new for old, new in now.items() if old != new}


def move(findings: Findings, moves: dict[Place, Place]) -> None:
    """Move sessions. A finding follows most of its evidence."""
    db = findings.db
    before = sessions.by_session(db, "project")
    sessions.move_sessions(db, moves)
    after = sessions.by_session(db, "project")

    successors: dict[str, Counter[str]] = defaultdict(Counter)
    for session_id, project in sorted(before.items()):
        successors[project][after[session_id]] += 1
    move_guards(
        db, {old: new.most_common(1)[0][0] for old, new in successors.items() if old not in new}
    )
    seen_in: dict[str, Counter[str]] = defaultdict(Counter)
    for finding_id, session_id in sessions.evidence_sessions(db):
        if session_id in after:
            seen_in[finding_id][after[session_id]] += 1
    came_from = {finding.id: finding.project for finding in findings.standing()}
    for finding in findings.standing():
        homes = seen_in[finding.id] or successors[finding.project]
        # A person may have placed a rule where its evidence is not.
        is_placed = finding.tier == "human-reviewed" and {*successors[finding.project]} <= {
            finding.project
        }
        if homes and finding.project not in (*homes, EVERYWHERE) and not is_placed:
            [(finding.project, _)] = homes.most_common(1)
            findings.changed(finding, "moved", f"its sessions are now in {finding.project}")
    _merge_moved(findings, came_from)
    findings.save()
    sessions.release_moved_evidence(db)


def _merge_moved(findings: Findings, came_from: dict[str, str]) -> None:
    """Findings of one cause that have met become one. What a person decided holds for it."""
    last_seen = sessions.last_occurrences(findings.db)
    met: dict[tuple[str, str, str], list[Finding]] = defaultdict(list)
    for finding in findings.standing():
        met[finding.project, finding.class_, finding.cause].append(finding)
    for group in met.values():
        if not any(finding.id in findings.touched for finding in group):
            continue
        kept = max(group, key=lambda one: (_is_decided(one), TIERS.index(one.tier)))
        for finding in group:
            if came_from[finding.id] != came_from[kept.id] and not _is_decided(finding):
                findings.merge(finding, kept, "one cause in one project")
                if moment := last_seen.get(finding.id):
                    findings.reopen_if_after_closing(kept, moment, "in a folder that was joined")


def _is_decided(finding: Finding) -> bool:
    return finding.tier == "human-reviewed" or finding.status not in ("open", "win")
