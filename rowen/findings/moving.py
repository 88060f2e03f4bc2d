"""Moving history to the projects that the configuration now names."""

from collections import Counter, defaultdict

from rowen.findings.lifecycle import Findings
from rowen.home.settings import Projects
from rowen.projects import aliased
from rowen.register import sessions
from rowen.register.sessions import Place
from rowen.register.store import Connection


def due_moves(db: Connection, config: Projects) -> list[Place]:
    """The folders that now belong to another project, each with that project."""
    return [
        place._replace(project=wanted)
        for place in sessions.load_places(db)
        if (wanted := aliased(place.directory, place.identity, config)) != place.project
    ]


def move(findings: Findings, moves: list[Place]) -> None:
    """Move sessions. A finding follows most of its evidence."""
    db = findings.db
    before = sessions.by_session(db, "project")
    sessions.move_sessions(db, moves)
    after = sessions.by_session(db, "project")

    successors: dict[str, Counter[str]] = defaultdict(Counter)
    for session_id, project in sorted(before.items()):
        successors[project][after[session_id]] += 1
    seen_in: dict[str, Counter[str]] = defaultdict(Counter)
    for finding_id, session_id in sessions.evidence_sessions(db):
        if session_id in after:
            seen_in[finding_id][after[session_id]] += 1
    for finding in findings.standing():
        homes = seen_in[finding.id] or successors[finding.project]
        if homes and finding.project not in homes:
            [(finding.project, _)] = homes.most_common(1)
            findings.changed(finding, "moved", f"its sessions are now in {finding.project}")
    findings.merge_equal_causes()
    findings.save()
    sessions.release_moved_evidence(db)
