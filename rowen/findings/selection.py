"""Choosing the active issues: the few open findings that tell an agent something new."""

from itertools import groupby
from operator import itemgetter

from rowen.findings.written_rules import WrittenRules
from rowen.register.rows import Row, insert, select
from rowen.register.store import Connection
from rowen.text import counted

MAX_ACTIVE = 8
QUIET_SESSIONS_TO_EXPIRE = 30
TAUGHT_BY_PEOPLE = ("correction", "compact-delta")

OPEN_FINDINGS = """
    WITH lineages AS (SELECT project, min(started_at) AS started_at
                      FROM sessions GROUP BY project, lineage_id)
    SELECT o.id, o.project, o.class, o.title, o.how_to_apply, o.tier, o.scope, o.sessions,
           f.instructive,
           (SELECT count(*) FROM lineages l
            WHERE l.project = o.project AND l.started_at > o.last_seen) AS quiet_sessions
    FROM open o JOIN stored_findings f USING (id)
    ORDER BY o.project, o.sessions DESC, o.last_seen DESC, o.id
"""


def project_directories(db: Connection) -> dict[str, list[str]]:
    """The working directories of each project that has an open finding."""
    rows = db.execute(
        """SELECT project, list(DISTINCT directory) FROM sessions
           WHERE project IN (SELECT project FROM stored_findings WHERE status = 'open')
           GROUP BY project"""
    )
    return dict(rows.fetchall())


def choose_active(db: Connection) -> list[Row]:
    """A row of `selection` for every open finding, in order of id."""
    directories = project_directories(db)
    selection = []
    for project, findings in groupby(select(db, OPEN_FINDINGS), itemgetter("project")):
        rules = WrittenRules(directories.get(project, [project]))
        active = 0
        for finding in sorted(findings, key=precedence):
            written_in = rules.file_with(finding["how_to_apply"] or finding["title"])
            reason = (
                f"{written_in.name} already says it" if written_in else why_not_active(finding)
            ) or (f"{MAX_ACTIVE} others matter more" if active == MAX_ACTIVE else None)
            active += reason is None
            selection.append(
                {
                    "finding_id": finding["id"],
                    "rank": None if reason else active,
                    "reason": reason or why_active(finding),
                    "written_in": str(written_in) if written_in else None,
                }
            )
    return sorted(selection, key=itemgetter("finding_id"))


def save_selection(db: Connection) -> None:
    selection = choose_active(db)
    db.execute("DELETE FROM selection")
    insert(db, "selection", selection)


def precedence(finding: Row) -> int:
    if finding["tier"] == "human-reviewed":
        return 0
    return 1 if finding["class"] in TAUGHT_BY_PEOPLE else 2


def why_not_active(finding: Row) -> str | None:
    if finding["class"] == "injection-attempt":
        return "text that tried to instruct an agent is never repeated to one"
    if finding["tier"] == "human-reviewed":
        return None
    if not finding["instructive"]:
        return "a note would not prevent it"
    if finding["scope"] == "task":
        return "it held for one task only"
    if finding["tier"] == "automatic" and finding["sessions"] < 2:
        return "seen in one session, and not promoted"
    if finding["quiet_sessions"] >= QUIET_SESSIONS_TO_EXPIRE:
        return f"not seen in the last {finding['quiet_sessions']} sessions"
    return None


def why_active(finding: Row) -> str:
    grounds = ("promoted by a person", "a person said it", "a note can prevent it")
    return f"{grounds[precedence(finding)]}; seen in {counted(finding['sessions'], 'session')}"
