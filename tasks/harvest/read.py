"""The tasks that read transcripts, and commit their events together with their new cursors."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

import pyarrow
from msgspec.structs import replace

from rowen.engine.dag import task
from rowen.feed import sightings
from rowen.findings.moving import due_moves, move
from rowen.findings.publishing import saving_findings
from rowen.home import Home
from rowen.projects import aliased, identify_folder, is_excluded
from rowen.projects.guesses import advice, guess_groups
from rowen.projects.joins import load_joins
from rowen.register import copies, events, rereading, transcripts
from rowen.register.sessions import by_session, load_places
from rowen.register.transcripts import Transcript
from rowen.schemas.contracts import broken_rules
from rowen.schemas.harvest import Done, SkippedLine
from rowen.schemas.tables import EVENT_COLUMNS
from rowen.tasks.harvest.setup import Harvest
from rowen.tasks.harvest.workers import (
    Batch,
    Part,
    Read,
    ReadTranscript,
    explaining_lost_workers,
    read_batch,
    unspooled,
)

# Each commit copies the register, so there should be few; each holds its events in memory.
BYTES_PER_COMMIT = 16 << 20
EMPTY_FILES_NAMED = 10


@task
def read(harvest: Harvest, batch: Batch) -> Read:
    if batch.started:
        with explaining_lost_workers():
            return batch.started.result()
    return read_batch(batch.unread, harvest.register.home.spool)


def group_for_commits(harvest: Harvest, reads: Iterable[Read]) -> Iterator[list[Read]]:
    held: list[Read] = []
    for number, one in enumerate(reads, 1):
        held.append(one)
        harvest.progress("Reading", number, len(harvest.batches))
        if sum(one.size_bytes for one in held) >= BYTES_PER_COMMIT:
            yield held
            held = []
    if held:
        yield held


@task
def store_events(harvest: Harvest, reads: Sequence[Read]) -> Done:
    added = 0
    skipped: list[SkippedLine] = []
    problems: dict[str, str] = {}
    latest: dict[int, Transcript] = {}
    identify = cache(identify_folder)
    for group in _commit_groups(one for read in reads for one in read.transcripts):
        group = [one for one in group if one.unread.transcript.path not in problems]
        group, table = _valid_events(group)
        for transcript, count in commit(harvest, group, table, latest, identify):
            latest[transcript.transcript_id] = transcript
            added += count
            if transcript.problem:
                problems[transcript.path] = transcript.problem
        skipped += (line for one in group for line in skipped_lines(one))
    failures = (
        *(failure for read in reads for failure in read.failures),
        *(f"{path} is set aside until it changes: {why}." for path, why in problems.items()),
    )
    empty = [one for read in reads for one in read.transcripts if is_unexpectedly_empty(one)]
    warnings = tuple(
        f"{one.unread.transcript.path} gave no event. Its format may be one that Rowen cannot read."
        for one in empty[:EMPTY_FILES_NAMED]
    )
    if more := len(empty[EMPTY_FILES_NAMED:]):
        warnings += (f"Nor did {more} more: see `transcripts` where `event_count` is 0.",)
    # The detectors count the other sessions.
    suggesting = (one for one in latest.values() if one.only_suggests and one.event_count)
    return Done(
        sessions=frozenset(filter(None, (one.session_id for one in suggesting))),
        events=added,
        skipped_lines=tuple(skipped),
        failures=failures,
        warnings=warnings,
    )


def is_unexpectedly_empty(read: ReadTranscript) -> bool:
    """True only when a file is read from the top, so that it is not reported at every run."""
    pieces = [part.piece for part in read.parts]
    is_from_top = read.unread.is_outdated or not read.unread.transcript.read_bytes
    if not (pieces and is_from_top and read.unread.stamp.size_bytes) or pieces[-1].may_be_empty:
        return False
    return not any(piece.directories or piece.skipped for piece in pieces)


def _commit_groups(read: Iterable[ReadTranscript]) -> Iterator[list[ReadTranscript]]:
    """A long transcript is spread over several commits, unless its events replace older ones."""
    group: list[ReadTranscript] = []
    size = 0
    for whole in read:
        is_one_unit = whole.unread.is_outdated or len(whole.parts) < 2
        for one in [whole] if is_one_unit else [replace(whole, parts=[p]) for p in whole.parts]:
            if size >= 2 * BYTES_PER_COMMIT or (group and not is_one_unit):
                yield group
                group, size = [], 0
            group.append(one)
            size += sum(part.size_bytes for part in one.parts)
    if group:
        yield group


def _valid_events(group: list[ReadTranscript]) -> tuple[list[ReadTranscript], pyarrow.Table]:
    """A transcript whose events break their contract is set aside, and gives none."""
    tables = [_events_from(one) for one in group]
    if tables and broken_rules("events", pyarrow.concat_tables(tables)):
        group = [
            replace(one, parts=[], problem=f"it gives invalid events ({'; '.join(broken)})")
            if (broken := broken_rules("events", table))
            else one
            for one, table in zip(group, tables, strict=True)
        ]
        tables = [_events_from(one) for one in group]
    return group, pyarrow.concat_tables(tables).combine_chunks() if tables else None


def _events_from(read: ReadTranscript) -> pyarrow.Table:
    table = pyarrow.concat_tables([*map(unspooled, read.parts)] or [EVENT_COLUMNS.empty_table()])
    transcript_id = pyarrow.repeat(read.unread.transcript.transcript_id, len(table))
    return table.append_column("transcript_id", transcript_id)


def commit(
    harvest: Harvest,
    group: Sequence[ReadTranscript],
    table: pyarrow.Table,
    latest: dict[int, Transcript],
    identify: Callable[[str], str],
) -> list[tuple[Transcript, int]]:
    """Each transcript as it is now stored, with how many of its events are new."""
    if not group:
        return []
    rows = {}
    for one in group:
        known = one.unread.transcript
        rows[known.transcript_id] = with_new_cursor(latest.get(known.transcript_id, known), one)
    again = {
        one.unread.transcript.transcript_id: first_position(one)
        for one in group
        if one.unread.is_outdated and one.parts
    }
    restarted = [
        one.unread.transcript.transcript_id
        for one in group
        if any(part.piece.is_replaced for part in one.parts)
    ]
    with harvest.register.commit() as db:
        if again:
            rereading.take_out_events(db, again)
        added = {}
        if places := _session_places(harvest, group, rows, identify):
            arrivals = table.append_column("arrival", pyarrow.arange(0, len(table)))
            place_table = pyarrow.Table.from_pylist(places)
            added = events.store_events(db, arrivals, place_table, is_rereading=bool(again))
            for id_ in restarted:
                rows[id_].first_position = events.first_position_still_there(db, id_)
        for transcript_id, count in added.items():
            rows[transcript_id].event_count += count
        for id_, counts in rereading.put_back_events(db).items() if again else ():
            rows[id_].event_count, rows[id_].first_position, added[id_] = counts
        transcripts.clear_skipped_lines(db, [*again, *restarted])
        for one in group:
            transcripts.add_skipped_lines(
                db, one.unread.transcript.transcript_id, skipped_lines(one)
            )
        transcripts.save_transcripts(db, list(rows.values()))
    return [(row, added.get(id_, 0)) for id_, row in rows.items()]


def first_position(read: ReadTranscript) -> int:
    known = read.unread.transcript
    return known.event_count if read.has_lost_content else known.first_position


def with_new_cursor(known: Transcript, read: ReadTranscript) -> Transcript:
    """A transcript's row with its new cursor. The caller adds the count of new events."""
    unread = read.unread
    row = replace(known, stamp=unread.stamp_text, problem=read.problem)
    if not read.parts:
        return row
    if unread.is_outdated:
        row.event_count, row.detector_version = 0, ""
    elif any(part.piece.is_replaced for part in read.parts):
        row.first_position = known.event_count
    last: Part = read.parts[-1]
    cursor = last.piece.cursor
    row.read_bytes, row.fingerprint, row.reader_state = (
        cursor.offset,
        cursor.fingerprint,
        cursor.state,
    )
    row.size_bytes, row.modified_ns = unread.stamp.size_bytes, unread.stamp.modified_ns
    row.reader_version = unread.reader_version
    for part in read.parts:
        if not part.piece.is_of_many_sessions:
            row.session_id = part.last_session_id or row.session_id
    if last.piece.has_more:
        # A file counts as seen only when all of it has been, or a crash would hide the rest.
        row.stamp = ""
    return row


def _session_places(
    harvest: Harvest,
    group: Sequence[ReadTranscript],
    rows: dict[int, Transcript],
    identify: Callable[[str], str],
) -> list[dict[str, object]]:
    """Where each transcript's sessions worked. A session with no place is not stored."""
    config, home = harvest.settings.projects, _own_home(harvest)
    joins = load_joins(home)
    places: dict[tuple[int, str], dict[str, object]] = {}
    for one in group:
        row = rows[one.unread.transcript.transcript_id]
        for part in reversed(one.parts):
            for session_id, directory in part.piece.directories.items():
                remote, now = part.piece.remotes.get(session_id), identify(directory)
                identity = remote or sightings.seen_identity(home, session_id, directory) or now
                if not any(is_excluded(directory, one, config) for one in (identity, now)):
                    places[row.transcript_id, session_id] = {
                        "transcript_id": row.transcript_id,
                        "session_id": session_id,
                        "agent": row.agent,
                        "event_count": row.event_count,
                        "directory": directory,
                        "identity": identity,
                        "is_recorded": bool(remote),
                        "project": aliased(directory, identity, config, joins),
                    }
    return list(places.values())


def _own_home(harvest: Harvest) -> Home:
    """The person's home, also when a dry run works on a copy of the register."""
    return Home(harvest.options.home) if harvest.options.dry_run else harvest.register.home


def skipped_lines(read: ReadTranscript) -> list[SkippedLine]:
    path = read.unread.transcript.path
    lines = (line for part in read.parts for line in part.piece.skipped)
    return [SkippedLine(path, line.byte_offset, line.reason) for line in lines]


@task
def follow_aliases(harvest: Harvest, after: Sequence[Done]) -> Done:
    """Move history to the projects where it now belongs, and say what is only a guess."""
    with harvest.register.read() as db:
        moves, copied = due_moves(db, harvest.settings.projects), copies.stored_copies(db)
    if copied:
        with harvest.register.commit() as db:
            copies.drop_copies(db)
    if moves:
        with saving_findings(harvest.register, "harvest") as findings:
            move(findings, moves)
    sightings.prune(harvest.register.home)
    paths = {item.transcript.path for item in harvest.discovery.unread}
    with harvest.register.read() as db:
        projects, groups = by_session(db, "project"), guess_groups(load_places(db))
        read = (one for one in transcripts.load_transcript_places(db) if one.path in paths)
    # A guess comes up only when there is news of it. `rowen doctor` lists them all.
    news = {*(projects[one.session_id] for one in read), *(new.project for new in moves.values())}
    home = _own_home(harvest)
    return Done(warnings=tuple(advice(group, home) for group in groups if news & set(group)))
