"""Projects as the app shows them: their activity, and their findings by status and period."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from rowen.register.rows import records
from rowen.register.store import Connection, literal
from rowen.schemas.findings import EVERYWHERE, LESSON_CLASSES
from rowen.schemas.projects import Figures, ProjectActivity, SeenFinding
from rowen.schemas.views import FindingView

STATUSES = {
    "all": "status != 'misfiled'",
    "open": "status = 'open' AND suggestion_rank IS NULL",
    "suggested": "status = 'open' AND suggestion_rank IS NOT NULL",
    "wins": "status = 'win'",
    "closed": "status = 'closed'",
    "dismissed": "status = 'misfiled'",
}
# A finding in a session. A repeat is a lesson that the person had given in an earlier one.
SIGHTINGS = f"""
    SELECT finding_id, coalesce(s.lineage_id, o.session_id) AS lineage_id,
           any_value(if(f.project = '*', s.project, f.project)) AS project,
           min(occurred_at) AS seen_at, max(occurred_at) AS last_at,
           bool_or(class IN {LESSON_CLASSES} AND scope != 'task' AND status != 'misfiled')
               AND seen_at > min(seen_at) OVER (PARTITION BY finding_id) AS is_repeat
    FROM stored_occurrences o JOIN stored_findings f ON f.id = finding_id
    LEFT JOIN sessions s USING (session_id)
    WHERE {{findings}} GROUP BY 1, 2
"""


class Scope(NamedTuple):
    """A project, one of `STATUSES`, and the start of a period."""

    project: str
    status: str
    since: datetime | None


def project_activity(db: Connection, since: datetime | None) -> list[ProjectActivity]:
    """Every project, the latest active first."""
    return records(
        db,
        ProjectActivity,
        f"""SELECT project, count(DISTINCT lineage_id) FILTER ({_from("ended_at", since)})
                       AS sessions,
                   max(ended_at) AS last_active, count(*) FILTER (is_repeat) AS repeats,
                   count(suggestion_rank) AS suggestions
            FROM (SELECT project, lineage_id, ended_at FROM sessions
                  UNION ALL BY NAME
                  SELECT project, is_repeat FROM ({SIGHTINGS.format(findings="true")})
                  WHERE {_from("seen_at", since)}
                  UNION ALL BY NAME
                  SELECT project, suggestion_rank FROM stored_findings
                  LEFT JOIN selection ON finding_id = id WHERE merged_into IS NULL)
            WHERE project != '*' GROUP BY project
            ORDER BY last_active DESC NULLS LAST, project""",
    )


def is_known(db: Connection, project: str) -> bool:
    query = f"""SELECT 1 FROM sessions WHERE project = {literal(project)} UNION ALL
                SELECT 1 FROM stored_findings WHERE project = {literal(project)} LIMIT 1"""
    return project == EVERYWHERE or bool(db.execute(query).fetchall())


def project_places(db: Connection, project: str | None) -> list[tuple[str, str]]:
    """The directories that its sessions ran in, each with its identity, the latest first.

    With no project, those of all sessions.
    """
    condition = "true" if project is None else f"project = {literal(project)}"
    query = f"""SELECT directory, identity FROM sessions WHERE {condition}
                GROUP BY ALL ORDER BY max(ended_at) DESC"""
    return db.execute(query).fetchall()


def count_by_status(db: Connection, scope: Scope) -> dict[str, int]:
    counts = ", ".join(f"count(*) FILTER ({condition})" for condition in STATUSES.values())
    [row] = db.execute(f"{_with_findings(scope)} SELECT {counts} FROM found").fetchall()
    return dict(zip(STATUSES, row, strict=True))


def page_of_findings(
    db: Connection, scope: Scope, told: Sequence[str], skip: int, limit: int
) -> list[SeenFinding]:
    """In Rowen's own order: what is told, then what is suggested, then the rest by sessions.

    A rank is the place in `told`, since a rule for everywhere may find no room in one project.
    """
    return records(
        db,
        SeenFinding,
        f"""{_with_findings(scope)}
            SELECT f.*, list_position([{", ".join(map(literal, told))}]::VARCHAR[], id) AS rank,
                   p.selection_reason, p.suggestion_rank, p.conflict, p.reversed_by, p.seen_in
            FROM (FROM found WHERE {STATUSES[scope.status]}) p JOIN findings f USING (id)
            ORDER BY rank NULLS LAST, p.suggestion_rank NULLS LAST, p.seen_in DESC,
                     f.last_seen DESC, id
            LIMIT {limit} OFFSET {skip}""",
    )


def findings_by_id(db: Connection, ids: Iterable[str]) -> dict[str, FindingView]:
    query = f"""SELECT f.*, rank, s.reason AS selection_reason, suggestion_rank, conflict,
                       reversed_by
                FROM findings f LEFT JOIN selection s ON finding_id = id
                WHERE id IN ({", ".join(map(literal, ["", *ids]))})"""
    return {one.id: one for one in records(db, FindingView, query)}


def load_figures(db: Connection, scope: Scope) -> Figures:
    [(sessions, sessions_hit, first, last, mondays)] = db.execute(
        f"""{_with_findings(scope)}, hits AS (
                FROM seen WHERE finding_id IN (
                    SELECT id FROM found WHERE {STATUSES[scope.status]} AND {STATUSES["all"]}))
            SELECT count(DISTINCT lineage_id),
                   count(DISTINCT lineage_id) FILTER (lineage_id IN (SELECT lineage_id FROM hits)),
                   min(started_at) FILTER (year(started_at) > 1970), max(ended_at),
                   (SELECT histogram(date_trunc('week', seen_at)::DATE) FROM hits
                    WHERE is_repeat AND {_from("seen_at", scope.since)})
            FROM sessions WHERE {_within(scope.project)} AND {_from("ended_at", scope.since)}"""
    ).fetchall()
    span = [moment.date() for moment in (scope.since or first, last) if moment]
    return Figures(sessions, sessions_hit, _every_week(mondays or {}, span))


def _every_week(counts: dict[date, int], span: list[date]) -> list[tuple[date, int]]:
    if not (days := [*counts, *span]):
        return []
    first = min(days) - timedelta(min(days).weekday())
    mondays = (first + timedelta(weeks=n) for n in range((max(days) - first).days // 7 + 1))
    return [(monday, counts.get(monday, 0)) for monday in mondays]


def has_been_told(db: Connection, project: str) -> bool:
    """Whether a briefing has reached one of its sessions, harvested yet or not."""
    name = literal(project)
    query = f"""SELECT 1 FROM deliveries WHERE told AND (
                    session_id IN (SELECT session_id FROM sessions WHERE {_within(project)})
                    OR finding_id IN (SELECT id FROM stored_findings WHERE project = {name}))
                UNION ALL SELECT 1 FROM firings WHERE {_within(project)} LIMIT 1"""
    return bool(db.execute(query).fetchall())


def has_held_out(db: Connection) -> bool:
    """If not, the slow view `overall_effects` need not be read."""
    return bool(db.execute("SELECT 1 FROM deliveries WHERE holdout > 0 LIMIT 1").fetchall())


def _with_findings(scope: Scope) -> str:
    """`found` is what came up in the period, or was written in it; `seen` is where it came up."""
    holds_here = f"f.project IN ({literal(scope.project)}, '*')"
    return f"""
        WITH seen AS MATERIALIZED (
            FROM ({SIGHTINGS.format(findings=holds_here)})
            WHERE {_within(scope.project)} AND {_from("last_at", scope.since)}
        ), found AS (
            SELECT id, status, s.reason AS selection_reason, suggestion_rank, conflict,
                   reversed_by, coalesce(seen_in, 0) AS seen_in
            FROM stored_findings f LEFT JOIN selection s ON s.finding_id = id
            LEFT JOIN (SELECT finding_id AS id, count(*) AS seen_in FROM seen GROUP BY ALL)
                 USING (id)
            WHERE {holds_here} AND merged_into IS NULL
              AND (seen_in > 0 OR {_from("created_at", scope.since)}
                   AND ({scope.since is None} OR id NOT IN (
                       SELECT finding_id FROM stored_occurrences))))"""


def _within(project: str) -> str:
    return "true" if project == EVERYWHERE else f"project = {literal(project)}"


def _from(column: str, since: datetime | None) -> str:
    return f"{column} >= TIMESTAMP '{since}'" if since else "true"
