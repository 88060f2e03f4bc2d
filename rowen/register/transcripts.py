"""The transcripts that the register knows, and how far each has been read."""

from collections.abc import Sequence

from msgspec import Struct, structs

from rowen.register.rows import insert
from rowen.register.store import Connection


class Transcript(Struct):
    """A row of `transcripts`."""

    transcript_id: int
    path: str
    agent: str
    session_id: str | None = None
    size_bytes: int = -1
    modified_ns: int = 0
    read_bytes: int = 0
    fingerprint: str = ""
    reader_state: str = "{}"
    event_count: int = 0


def load_transcripts(db: Connection) -> dict[str, Transcript]:
    """By path."""
    rows = db.execute(f"SELECT {', '.join(Transcript.__struct_fields__)} FROM transcripts")
    return {row[1]: Transcript(*row) for row in rows.fetchall()}


def save_transcripts(db: Connection, transcripts: Sequence[Transcript]) -> None:
    ids = [transcript.transcript_id for transcript in transcripts]
    db.execute("DELETE FROM transcripts WHERE transcript_id IN (SELECT unnest(?::INT[]))", [ids])
    insert(db, "transcripts", map(structs.asdict, transcripts))
