"""Sessions: their projects, and the lineages that they form."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from rowen.findings.lifecycle import Findings
from rowen.home.settings import Projects
from rowen.projects import aliased
from rowen.register.store import Connection

# Evidence that is now another project's is consolidated again, there.
RELEASE_STRAYS = """
    DELETE FROM stored_occurrences o USING stored_findings f, sessions s
    WHERE f.id = o.finding_id AND s.session_id = o.session_id AND s.project != f.project
    AND o.imported IS NULL;
    UPDATE stored_candidates c SET outcome = NULL, finding_id = NULL
    FROM stored_findings f, sessions s
    WHERE f.id = c.finding_id AND s.session_id = c.session_id AND s.project != f.project
"""


def join_lineages(db: Connection, sharing: Iterable[tuple[str, str]]) -> None:
    """Put each pair of sessions into one lineage, named after its lowest session id."""
    before = dict(db.execute("SELECT session_id, lineage_id FROM sessions").fetchall())
    after = before
    for pair in sharing:
        kept, joined = sorted(after.get(session_id, "") for session_id in pair)
        if kept and kept != joined:
            after = {id_: kept if lineage == joined else lineage for id_, lineage in after.items()}
    if moved := [[id_, lineage] for id_, lineage in after.items() if lineage != before[id_]]:
        db.execute(
            """UPDATE sessions SET lineage_id = move[2]
               FROM (SELECT unnest(?::VARCHAR[][]) AS move) WHERE session_id = move[1]""",
            [moved],
        )


def misplaced(db: Connection, config: Projects) -> list[tuple[str, str, str]]:
    """The folders that the aliases now put in another project: project, folder, identity."""
    places = db.execute("SELECT DISTINCT project, directory, identity FROM sessions").fetchall()
    return [
        (wanted, directory, identity)
        for project, directory, identity in places
        if (wanted := aliased(directory, identity, config)) != project
    ]


def apply_aliases(db: Connection, findings: Findings, config: Projects) -> None:
    """Move sessions to their aliased projects. A finding follows most of its evidence."""
    moves = misplaced(db, config)
    if not moves:
        return
    before = dict(db.execute("SELECT session_id, project FROM sessions").fetchall())
    db.executemany("UPDATE sessions SET project = ? WHERE directory = ? AND identity = ?", moves)
    after = dict(db.execute("SELECT session_id, project FROM sessions").fetchall())

    successors: dict[str, Counter[str]] = defaultdict(Counter)
    for session_id, project in sorted(before.items()):
        successors[project][after[session_id]] += 1
    seen_in: dict[str, Counter[str]] = defaultdict(Counter)
    for finding_id, session_id in db.execute(
        "SELECT finding_id, session_id FROM stored_occurrences ORDER BY occurred_at, key"
    ).fetchall():
        if session_id in after:
            seen_in[finding_id][after[session_id]] += 1
    for finding in findings.standing():
        homes = seen_in[finding.id] or successors[finding.project]
        if homes and finding.project not in homes:
            [(finding.project, _)] = homes.most_common(1)
            findings.changed(finding, "moved", f"its sessions are now in {finding.project}")
    findings.merge_equal_causes()
    findings.save()
    db.execute(RELEASE_STRAYS)
    # A cause that waited in each of two projects may now show in two sessions of one.
    db.execute(
        """UPDATE stored_candidates SET outcome = NULL
           WHERE outcome = 'waiting' AND origin = 'detector'"""
    )
