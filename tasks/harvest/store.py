"""Committing what has been read: events together with their transcripts' new offsets."""

import pyarrow

from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.projects import aliased
from rowen.register.events import store_events
from rowen.register.rows import insert
from rowen.register.store import Connection
from rowen.register.transcripts import Transcript, save_transcripts
from rowen.schemas.harvest import SkippedLine
from rowen.schemas.tables import broken_rules
from rowen.tasks.harvest.discover import Unread
from rowen.tasks.harvest.reading import Batch
from rowen.tasks.harvest.run import Run

# Each commit copies the register, so there should be few; each holds its events in memory.
BYTES_PER_COMMIT = 16 << 20


@task
def read_transcripts(run: Run) -> None:
    if not run.reading:
        return
    held: list[tuple[Unread, Batch]] = []
    held_bytes = read_bytes = 0
    for item, batch in run.reading.batches():
        if isinstance(batch, OSError):
            run.summary.failures.append(
                f"Cannot read {item.transcript.path}: {batch.strerror or batch}."
            )
            continue
        held.append((item, batch))
        held_bytes += batch.table.nbytes
        read_bytes += 0 if batch.piece.has_more else item.unread_bytes
        run.progress("Reading", read_bytes, run.reading.total_bytes)
        if held_bytes >= BYTES_PER_COMMIT:
            commit_batches(run, held)
            held, held_bytes = [], 0
    if held:
        commit_batches(run, held)


def commit_batches(run: Run, batches: list[tuple[Unread, Batch]]) -> None:
    transcripts = {item.transcript.transcript_id: item.transcript for item, _ in batches}
    events = all_events(batches)
    places = all_places(run, batches)
    with run.register.commit() as db:
        added = store_events(db, events, places)
        record_skipped_lines(db, run, batches)
        for item, batch in batches:
            advance(item, batch)
        for transcript_id, count in added.items():
            transcripts[transcript_id].event_count += count
        save_transcripts(db, list(transcripts.values()))
    run.summary.events += sum(added.values())
    if run.harness:
        run.harness.count_questions({transcripts[id_].path: count for id_, count in added.items()})


def all_events(batches: list[tuple[Unread, Batch]]) -> pyarrow.Table:
    events = pyarrow.concat_tables(
        batch.table.append_column(
            "transcript_id", pyarrow.repeat(item.transcript.transcript_id, len(batch.table))
        )
        for item, batch in batches
    ).combine_chunks()
    if broken := broken_rules(events):
        raise RowenError(f"A reader gave invalid events ({'; '.join(broken)}). None was stored.")
    return events.append_column("arrival", pyarrow.arange(0, len(events)))


def all_places(run: Run, batches: list[tuple[Unread, Batch]]) -> pyarrow.Table:
    """Where each transcript's session worked. Its first batch knows best."""
    places = {}
    for item, batch in reversed(batches):
        directory = batch.piece.directory
        identity = run.identify_folder(directory)
        places[item.transcript.transcript_id] = {
            "transcript_id": item.transcript.transcript_id,
            "agent": item.transcript.agent,
            "event_count": item.transcript.event_count,
            "directory": directory,
            "identity": identity,
            "project": aliased(directory, identity, run.settings.projects),
        }
    return pyarrow.Table.from_pylist(list(places.values()))


def advance(item: Unread, batch: Batch) -> None:
    transcript: Transcript = item.transcript
    cursor = batch.piece.cursor
    transcript.read_bytes, transcript.fingerprint = cursor.offset, cursor.fingerprint
    transcript.reader_state = cursor.state
    # A file counts as seen only when all of it has been, or a crash would hide the rest.
    transcript.size_bytes = -1 if batch.piece.has_more else item.size_bytes
    transcript.modified_ns = item.modified_ns
    if len(batch.table):
        transcript.session_id = batch.table["session_id"][-1].as_py()


def record_skipped_lines(db: Connection, run: Run, batches: list[tuple[Unread, Batch]]) -> None:
    rows = []
    for item, batch in batches:
        transcript_id = item.transcript.transcript_id
        if batch.piece.is_replaced:
            db.execute("DELETE FROM skipped_lines WHERE transcript_id = ?", [transcript_id])
        for line in batch.piece.skipped:
            offset, reason = line.byte_offset, line.reason
            rows.append({"transcript_id": transcript_id, "byte_offset": offset, "reason": reason})
            run.summary.skipped_lines.append(SkippedLine(item.transcript.path, offset, reason))
    insert(db, "skipped_lines", rows)
