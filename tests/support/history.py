"""Sessions put straight into a register."""

from datetime import datetime, timedelta

from rowen.register.rows import insert

START = datetime(2026, 3, 2, 10)


def add_session(db, number, session_id, project, letter, events):
    """Each event is a kind, a text and more columns. Its entry is `letter` and its place."""
    db.execute(
        "INSERT INTO sessions VALUES ($1, $1, $2, 'claude', $2, $2, $3, $3, NULL, NULL)",
        [session_id, project, START],
    )
    db.execute(
        """INSERT INTO transcripts (transcript_id, path, agent, session_id, size_bytes, modified_ns,
           read_bytes, fingerprint, reader_state, event_count)
           VALUES ($1, $2, 'claude', $2, 0, 0, 0, '', '', 0)""",
        [number, session_id],
    )
    rare = ("tool", "action", "call_id", "subagent_id", "form", "detail", "compact_event_id")
    common = {"transcript_id": number, "block": 0, "session_id": session_id, "directory": project}
    rows = [
        dict.fromkeys(rare)
        | common
        | {"position": at, "entry_id": f"{letter}{at:02}", "byte_offset": at}
        | {"kind": kind, "text": text, "occurred_at": START + timedelta(minutes=at)}
        | more
        for at, (kind, text, more) in enumerate(events)
    ]
    insert(db, "stored_events", rows)
