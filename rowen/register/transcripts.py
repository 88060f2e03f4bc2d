"""The transcripts that the register knows, and how far each has been read."""

from collections.abc import Iterable, Sequence

from msgspec import Struct, structs

from rowen.register.rows import insert
from rowen.register.store import Connection
from rowen.schemas.harvest import SkippedLine

ONLY_SUGGESTS = "transcript_id IN (SELECT transcript_id FROM transcripts WHERE only_suggests)"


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
    stamp: str = ""
    reader_version: str = ""
    detector_version: str = ""
    first_position: int = 0
    problem: str | None = None
    only_suggests: bool = False
    """It was found in a repository, and no person has named it, so it may be anybody's."""


def load_transcripts(db: Connection) -> dict[str, Transcript]:
    """By path."""
    rows = db.execute(f"SELECT {', '.join(Transcript.__struct_fields__)} FROM transcripts")
    return {row[1]: Transcript(*row) for row in rows.fetchall()}


def save_transcripts(db: Connection, transcripts: Sequence[Transcript]) -> None:
    ids = [transcript.transcript_id for transcript in transcripts]
    db.execute("DELETE FROM transcripts WHERE transcript_id IN (SELECT unnest(?::INT[]))", [ids])
    insert(db, "transcripts", map(structs.asdict, transcripts))
    # A reader may remember a pending call, which must not bring a forgotten session's text back.
    db.execute(
        """UPDATE transcripts SET reader_state = '{}'
           WHERE reader_state != '{}' AND session_id NOT IN (SELECT session_id FROM sessions)"""
    )


def add_skipped_lines(db: Connection, transcript_id: int, lines: Iterable[SkippedLine]) -> None:
    rows = (
        {"transcript_id": transcript_id, "byte_offset": line.byte_offset, "reason": line.reason}
        for line in lines
    )
    insert(db, "skipped_lines", rows)


def clear_skipped_lines(db: Connection, transcript_ids: Sequence[int]) -> None:
    if transcript_ids:
        db.execute(
            "DELETE FROM skipped_lines WHERE transcript_id IN (SELECT unnest(?::INT[]))",
            [transcript_ids],
        )


class TranscriptPlace(Struct):
    """A transcript that has events, and where its session worked. A store has one for each."""

    transcript_id: int
    event_count: int
    path: str
    session_id: str
    file_name: str
    directory: str
    identity: str
    only_suggests: bool


def load_transcript_places(db: Connection) -> list[TranscriptPlace]:
    rows = db.execute(
        """SELECT transcript_id, event_count, path, session_id, parse_filename(path),
                  directory, identity, only_suggests
           FROM (FROM transcripts
                 UNION ALL BY NAME
                 SELECT DISTINCT transcript_id, event_count, path, e.session_id
                 FROM transcripts t JOIN stored_events e USING (transcript_id)
                 WHERE t.session_id IS NULL)
           JOIN sessions USING (session_id)"""
    )
    return [TranscriptPlace(*row) for row in rows.fetchall()]
