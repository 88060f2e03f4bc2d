"""What `rowen eval` reads. Entry ids to be scored are in lower case, as labels are."""

import msgspec

from rowen.register.rows import column, select
from rowen.register.store import Connection
from rowen.schemas.calls import ModelCall
from rowen.schemas.evaluation import Offer, Usage

# A candidate that was dropped, by a check or by the strong model, is not scored.
KEPT = """
    WITH kept AS (
        SELECT lower(e.entry_id) AS entry_id, c.* FROM candidates c JOIN events e USING (event_id)
        WHERE coalesce(c.outcome, '') NOT IN ('noise', 'unsupported', 'leak'))
"""
DECIDED = """
    WITH decided AS (
        SELECT e.entry_id, e.kind, f.class, f.id, f.how_to_apply, o.compact_event_id,
               f.status <> 'misfiled' AS is_real
        FROM findings f JOIN occurrences o ON o.finding_id = f.id JOIN events e USING (event_id)
        WHERE f.status = 'misfiled' OR f.tier = 'human-reviewed')
"""
LABEL_QUERIES = {
    "pushback.tsv": """
        SELECT entry_id, if(is_real, 'correction', 'none') AS label,
               if(is_real, how_to_apply, '') AS lesson
        FROM decided WHERE class = 'correction' AND kind = 'prompt'""",
    "errors.tsv": """
        SELECT entry_id, if(is_real, 'friction', 'work') AS label, if(is_real, id, '') AS cause
        FROM decided WHERE class = 'friction' AND kind IN ('tool_error', 'tool_result')""",
    "compactions.tsv": """
        SELECT summary.entry_id AS summary_id, decided.entry_id,
               if(is_real, 'lost', 'kept') AS label, how_to_apply AS instruction
        FROM decided JOIN events summary USING (compact_event_id)
        WHERE class = 'compact-delta' AND summary.kind = 'compaction'""",
}


def entry_origins(db: Connection) -> list[tuple[str, str, str]]:
    """Each entry's id, lineage and project."""
    return db.execute("SELECT lower(entry_id), lineage_id, project FROM events").fetchall()


def flagged_entries(db: Connection, class_: str) -> set[str]:
    return set(column(db, f"{KEPT} SELECT entry_id FROM kept WHERE class = ?", [class_]))


def friction_groups(db: Connection) -> dict[str, str]:
    """By entry id: its finding, or its cause while it waits for one."""
    query = f"""{KEPT} SELECT entry_id,
                    first(coalesce(finding_id, cause) ORDER BY finding_id NULLS LAST, origin)
                FROM kept WHERE class = 'friction' GROUP BY entry_id ORDER BY entry_id"""
    return dict(db.execute(query).fetchall())


def reported_losses(db: Connection) -> set[tuple[str, str]]:
    """The entry ids of each summary and of a turn whose instruction it is said to have lost."""
    query = f"""{KEPT} SELECT lower(summary.entry_id), kept.entry_id
                FROM kept JOIN events summary USING (compact_event_id)
                WHERE class = 'compact-delta' AND summary.kind = 'compaction'"""
    return set(db.execute(query).fetchall())


def offers(db: Connection, suggestions: int) -> list[Offer]:
    """What each project is told, and then so many of its first suggestions."""
    query = """
        WITH offered AS (
            SELECT finding_id, project, text, true AS is_told, rank FROM advice
            UNION ALL
            SELECT s.finding_id, s.project, coalesce(nullif(f.how_to_apply, ''), f.title), false,
                   s.rank
            FROM suggestions s JOIN findings f ON f.id = s.finding_id WHERE s.rank <= ?),
        evidence AS (
            SELECT finding_id, list(lower(entry_id) ORDER BY o.occurred_at, event_id) AS entry_ids,
                   list(coalesce(quote, '') ORDER BY o.occurred_at, event_id) AS quotes
            FROM occurrences o JOIN events USING (event_id) GROUP BY finding_id)
        SELECT project, text, is_told, entry_ids, quotes
        FROM offered JOIN evidence USING (finding_id) ORDER BY project, is_told DESC, rank"""
    return [Offer(*row) for row in db.execute(query, [suggestions]).fetchall()]


def model_usage(db: Connection) -> Usage:
    [figures] = db.execute(
        """SELECT count(*), coalesce(sum(input_tokens + output_tokens), 0),
                  CASE WHEN count(cost_usd) = count(*) THEN coalesce(sum(cost_usd), 0) END
           FROM model_calls WHERE input_tokens + output_tokens > 0"""
    ).fetchall()
    return Usage(*figures)


def model_calls(db: Connection) -> list[ModelCall]:
    return msgspec.convert(select(db, "SELECT * FROM model_calls"), list[ModelCall])


def decided_labels(db: Connection, file_name: str) -> tuple[list[str], list[tuple[str, ...]]]:
    """A label file's header, and a row for each occurrence of a promoted or misfiled finding."""
    result = db.execute(f"{DECIDED} {LABEL_QUERIES[file_name]} ORDER BY ALL")
    return [name for name, *_ in result.description], result.fetchall()
