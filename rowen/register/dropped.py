"""The decisions that each session's summaries have left out, for the hook to say again."""

from collections import defaultdict

from rowen.register.store import Connection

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


def dropped_decisions(db: Connection) -> dict[str, dict[str, list[str]]]:
    """By project, then session: the surest losses first, then the latest."""
    decisions: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for project, session_id, advice in db.execute(DROPPED).fetchall():
        decisions[project][session_id].append(advice)
    return decisions
