"""The tables of what is told, what they are chosen from, and what is exported for the hook."""

from collections import defaultdict

from msgspec.structs import asdict

from rowen.register.rows import grouped, insert, records
from rowen.register.store import Connection, literal
from rowen.schemas.views import (
    ActiveIssue,
    Advice,
    Choice,
    Hint,
    Mending,
    OpenFinding,
    Selection,
    TeamLine,
    Verdict,
)

# Findings and lineages stand in one line, latest first, so that a running count serves them all.
OPEN_FINDINGS = """
    WITH RECURSIVE heirs AS (
        SELECT id, id AS heir FROM stored_findings WHERE merged_into IS NULL
        UNION ALL SELECT f.id, heir FROM stored_findings f JOIN heirs h ON f.merged_into = h.id
    ), moments AS (
        SELECT id, project, class, title, how_to_apply, tier, scope, sessions, last_seen, tally,
               created_at, last_seen AS moment FROM open
        UNION ALL BY NAME
        SELECT lineage_id, project, min(started_at) AS moment FROM sessions
        ANTI JOIN (FROM transcripts WHERE only_suggests) USING (session_id) GROUP BY ALL
    ), counted AS (
        SELECT * EXCLUDE (lineage_id, moment), count(lineage_id) OVER (
            PARTITION BY project ORDER BY moment DESC NULLS FIRST, id NULLS LAST
            ROWS UNBOUNDED PRECEDING) AS quiet_sessions
        FROM moments
    )
    SELECT counted.*, f.instructive, f.cause,
           coalesce(c.is_stated, false) OR id IN (
               SELECT heir FROM history JOIN heirs ON heirs.id = finding_id
               WHERE change = 'recorded') AS is_stated,
           coalesce(c.confidence, 1) AS confidence, h.decided_at,
           coalesce(o.opposites, []) AS opposites, coalesce(h.kept_despite, []) AS kept_despite,
           id IN (SELECT finding_id FROM standing_history WHERE change = 'kept to its project')
               AS is_kept_to_project
    FROM counted JOIN stored_findings f USING (id)
    LEFT JOIN (SELECT finding_id AS id, bool_or(standing) AS is_stated,
                      max(confidence) AS confidence
               FROM stored_candidates GROUP BY ALL) c USING (id)
    LEFT JOIN (SELECT finding_id AS id, max(changed_at) AS decided_at,
                      list(reason) FILTER (change = 'kept') AS kept_despite
               FROM standing_history WHERE actor = 'person'
               AND change IN ('opened', 'promoted', 'edited', 'reopened', 'kept')
               GROUP BY ALL) h USING (id)
    LEFT JOIN (SELECT a.heir AS id, list(b.heir) AS opposites FROM opposites
               JOIN heirs a ON a.id = finding_id JOIN heirs b ON b.id = other_id
               GROUP BY ALL) o USING (id)
"""
VERDICTS = """
    SELECT how_to_apply AS text, status != 'misfiled' AS is_accepted FROM stored_findings
    WHERE class IN ('correction', 'instruction')
      AND (status = 'misfiled' OR tier = 'human-reviewed')
    ORDER BY created_at DESC, id LIMIT 500
"""
MENDINGS = """
    SELECT DISTINCT finding_id, lineage_id, project, failed_program AS program,
           failed_words AS words, sign_of_fix AS unless, quote, how_to_apply AS fix
    FROM stored_candidates JOIN sessions USING (session_id)
    WHERE failed_program IS NOT NULL AND finding_id IS NOT NULL ORDER BY ALL
"""
# A session inherits what was said in its lineage before it forked, but not a sibling fork's turns.
DROPPED = """
    SELECT s.project, s.session_id, c.how_to_apply
    FROM stored_candidates c
    JOIN sessions speaker USING (session_id)
    JOIN sessions s ON s.lineage_id = speaker.lineage_id AND s.project = speaker.project
    LEFT JOIN (SELECT session_id, min(occurred_at) AS forked_at FROM stored_events GROUP BY ALL) own
         ON own.session_id = s.session_id
    LEFT JOIN stored_findings f ON f.id = c.finding_id
    WHERE c.class = 'compact-delta' AND c.outcome NOT IN ('noise', 'unsupported', 'leak')
          AND (s.session_id = c.session_id OR c.occurred_at <= coalesce(forked_at, s.ended_at))
          AND coalesce(f.status, 'open') = 'open'
          -- A question means nothing without the turn that it answered.
          AND NOT ends_with(c.how_to_apply, '?”')
    GROUP BY ALL ORDER BY max(c.confidence) DESC, max(c.occurred_at) DESC, c.how_to_apply
"""


def open_findings(db: Connection) -> list[OpenFinding]:
    return records(db, OpenFinding, OPEN_FINDINGS)


def project_directories(db: Connection) -> dict[str, list[str]]:
    """The working directories of each project that an open finding holds in."""
    rows = db.execute(
        """SELECT project, list(DISTINCT directory) FROM sessions
           WHERE project IN (SELECT project FROM stored_findings WHERE status = 'open')
              OR EXISTS (FROM stored_findings WHERE status = 'open' AND project = '*')
           GROUP BY project"""
    )
    return dict(rows.fetchall())


def latest_directories(db: Connection) -> dict[str, str]:
    """Where each project's latest session ran."""
    query = """SELECT project, first(directory ORDER BY ended_at DESC, directory) FROM sessions
               GROUP BY project ORDER BY project"""
    return dict(db.execute(query).fetchall())


def latest_verdicts(db: Connection) -> list[Verdict]:
    return records(db, Verdict, VERDICTS)


def mendings_by_finding(db: Connection) -> dict[str, list[Mending]]:
    return grouped(db, Mending, MENDINGS)


def load_selection(db: Connection) -> Selection:
    choices = records(db, Choice, "FROM selection ORDER BY finding_id")
    team = records(db, TeamLine, "FROM team_lines ORDER BY rowid")
    return Selection(choices, load_advice(db), load_hints(db), team)


def load_hints(db: Connection) -> list[Hint]:
    return records(db, Hint, "FROM hints ORDER BY rowid")


def save_selection(db: Connection, selection: Selection) -> None:
    db.execute("DELETE FROM selection; DELETE FROM stored_advice; DELETE FROM hints")
    insert(db, "selection", map(asdict, selection.choices))
    insert(db, "stored_advice", map(asdict, selection.advice))
    insert(db, "hints", map(asdict, selection.hints))
    db.execute("DELETE FROM team_lines")
    insert(db, "team_lines", map(asdict, selection.team))


def load_advice(db: Connection, project: str | None = None) -> list[Advice]:
    condition = f"project = {literal(project)}" if project else "true"
    return records(db, Advice, f"FROM stored_advice WHERE {condition} ORDER BY project, rank")


def count_waiting(db: Connection) -> dict[str, int]:
    """How many of each kind of thing wait for a person."""
    query = "SELECT (SELECT count(*) FROM suggestions), count(conflict) FROM selection"
    return dict(zip(("suggestion", "conflict"), db.execute(query).fetchall()[0], strict=True))


def reversals(db: Connection) -> set[tuple[str, str]]:
    """Each finding that is not told because of a later one, with that one."""
    query = "SELECT finding_id, reversed_by FROM selection WHERE reversed_by IS NOT NULL"
    return set(db.execute(query).fetchall())


def add_opposites(db: Connection, finding_id: str, other_id: str) -> None:
    db.execute("INSERT INTO opposites VALUES ($1, $2), ($2, $1)", [finding_id, other_id])


def load_active_issues(db: Connection) -> list[ActiveIssue]:
    query = "SELECT *, 'issue' AS kind FROM active_issues ORDER BY project, rank"
    return records(db, ActiveIssue, query)


def dropped_decisions(db: Connection) -> dict[str, dict[str, list[str]]]:
    """What summaries left out, by project and session: the surest first, then the latest."""
    decisions: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for project, session_id, advice in db.execute(DROPPED).fetchall():
        decisions[project][session_id].append(advice)
    return decisions
