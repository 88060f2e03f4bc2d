"""SpecStory's copies of sessions that the agent's own transcript holds too. The agent's counts."""

from rowen.register import rereading
from rowen.register.rows import column
from rowen.register.sessions import join_lineages
from rowen.register.store import Connection
from rowen.schemas.events import COPY_PREFIX

# True for an incoming event `i`, unless it is of a copy of a session that is stored or forgotten.
NOT_COPIED = f"""
    NOT (starts_with(i.session_id, '{COPY_PREFIX}') AND md5(i.session_id[{len(COPY_PREFIX) + 1}:])
         IN (SELECT md5(session_id) FROM sessions UNION ALL SELECT md5(session_id) FROM places
             UNION ALL SELECT digest FROM tombstones WHERE kind = 'session'))
"""


def stored_copies(db: Connection) -> list[tuple[str, str]]:
    """Each copy that was stored before its original, with that."""
    return db.execute(
        f"""SELECT c.session_id, own.session_id FROM sessions own
            JOIN sessions c ON c.session_id = '{COPY_PREFIX}' || own.session_id
            WHERE c.lineage_id != own.lineage_id"""
    ).fetchall()


def drop_copies(db: Connection) -> None:
    """What a person's decision rests on stays, in the lineage of its original."""
    copies = stored_copies(db)
    is_copy, ids = "session_id IN (SELECT unnest(?::VARCHAR[]))", [copy for copy, _ in copies]
    files = column(db, f"SELECT DISTINCT transcript_id FROM stored_events WHERE {is_copy}", [ids])
    rereading.take_out_events(db, dict.fromkeys(files, 0))
    for transcript_id, (count, _, _) in rereading.put_back_events(db).items():
        db.execute(
            "UPDATE transcripts SET event_count = ?, first_position = 0 WHERE transcript_id = ?",
            [count, transcript_id],
        )
    db.execute(
        f"""DELETE FROM sessions
            WHERE {is_copy} AND session_id NOT IN (SELECT session_id FROM stored_events)""",
        [ids],
    )
    join_lineages(db, copies)
