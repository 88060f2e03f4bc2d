"""The stored events and candidates that a run still has to work on."""

from functools import cache, partial

from rowen.files.versions import source_version
from rowen.findings.moving import due_moves
from rowen.register import progress
from rowen.register.candidates import undecided_transcripts
from rowen.register.findings import outdated_ids
from rowen.register.sessions import stored_joins
from rowen.register.store import Connection
from rowen.register.suggesting import outdated_projects
from rowen.register.transcripts import load_transcript_places
from rowen.register.turns import pending_turns
from rowen.schemas.findings import Origin
from rowen.schemas.ranges import Extractor, Ranges, holds, without
from rowen.schemas.turns import PendingTurn
from rowen.tasks.harvest.discover import Filter, is_within
from rowen.tasks.harvest.idle import detector_version, ended_before_ns

RUNS_BEFORE_SETTING_ASIDE = 3


def has_stored_work(db: Connection, wanted: Filter, strong_model: str | None) -> bool:
    if (
        due_moves(db, wanted.config)
        or outdated_ids(db)
        or outdated_projects(db, detector_version())
    ):
        return True
    if pending_events(db, wanted, "detector") or undecided_sessions(db, wanted, "detector"):
        return True
    return strong_model is not None and bool(
        turns_to_read(db, wanted, strong_model)
        or pending_events(db, wanted, "model")
        or pending_compactions(db, wanted)
        or undecided_sessions(db, wanted, "model")
    )


def event_counts(db: Connection, wanted: Filter) -> dict[int, int]:
    """How many events each wanted transcript has, of those that detectors and models may read."""
    joins = stored_joins(db) if wanted.project else {}
    admits, places = cache(partial(wanted.admits, joins=joins)), load_transcript_places(db)
    # Events stay with the path where they were first read, so a moved file stands for that one.
    named = {(one.session_id, one.file_name) for one in places if is_within(one.path, wanted.roots)}
    return {
        one.transcript_id: one.event_count
        for one in places
        if (not wanted.roots or (one.session_id, one.file_name) in named)
        and admits(one.directory, one.identity)
        and not one.only_suggests
    }


def unwanted_sessions(db: Connection, wanted: Filter) -> list[str]:
    """Those that share a store with wanted ones. No model may read them."""
    if not (wanted.project or wanted.config.exclude):
        return []
    joins = stored_joins(db) if wanted.project else {}
    admits, places = cache(partial(wanted.admits, joins=joins)), load_transcript_places(db)
    stores = {one.transcript_id for one in places if admits(one.directory, one.identity)}
    return [
        one.session_id
        for one in places
        if one.transcript_id in stores and not admits(one.directory, one.identity)
    ]


def unwanted_events(db: Connection, wanted: Filter) -> Ranges:
    session_ids = unwanted_sessions(db, wanted)
    return progress.ranges_of_sessions(db, session_ids) if session_ids else {}


def only_wanted(db: Connection, wanted: Filter, ranges: Ranges) -> Ranges:
    unwanted = unwanted_events(db, wanted) if ranges else {}
    left = {id_: without(own, unwanted.get(id_, [])) for id_, own in ranges.items()}
    return {id_: own for id_, own in left.items() if own}


def pending_events(db: Connection, wanted: Filter, extractor: Extractor) -> Ranges:
    """A backfill takes every event from its time on. New detectors take every event."""
    counts = event_counts(db, wanted)
    if wanted.since:
        recent = progress.ranges_since(db, wanted.since)
        pending = {id_: ranges for id_, ranges in recent.items() if id_ in counts}
    else:
        pending = progress.unfinished(db, extractor, counts)
    if extractor != "detector":
        return only_wanted(db, wanted, pending)
    if not wanted.since:
        outdated = progress.outdated_transcripts(db, detector_version())
        pending |= {id_: [(0, counts[id_])] for id_ in outdated if counts.get(id_)}
    return pending


def teaching_version(model: str) -> str:
    return f"{model} {source_version('data/prompts/harvest-teach.md')}"


def turns_to_read(db: Connection, wanted: Filter, model: str) -> list[PendingTurn]:
    """The wanted turns that the teaching pass has yet to read, oldest first."""
    turns = pending_turns(db, wanted.since, teaching_version(model))
    counts = event_counts(db, wanted) if turns else {}
    unwanted = unwanted_events(db, wanted) if turns else {}
    return [
        turn
        for turn in turns
        if turn.transcript_id in counts
        and not holds(unwanted.get(turn.transcript_id, []), turn.position)
    ]


def pending_compactions(db: Connection, wanted: Filter) -> list[tuple[int, int, Extractor]]:
    """The transcript, position and extractor of each compaction that is ready for its chunk."""
    counts, ended_ns = event_counts(db, wanted), ended_before_ns()
    finished = {name: progress.load_ranges(db, name) for name in ("compaction", "summary")}
    pending: list[tuple[int, int, Extractor]] = []
    unwanted = unwanted_events(db, wanted)
    for one in progress.load_compactions(db):
        if holds(unwanted.get(one.transcript_id, []), one.position):
            continue
        extractor: Extractor = "compaction" if one.has_later_turn else "summary"
        if wanted.since:
            is_due = one.occurred_at >= wanted.since
        else:
            is_due = not holds(finished[extractor][one.transcript_id], one.position)
        is_ready = one.has_later_turn or one.modified_ns < ended_ns
        if one.transcript_id in counts and is_due and is_ready:
            pending.append((one.transcript_id, one.position, extractor))
    return pending


def undecided_sessions(db: Connection, wanted: Filter, origin: Origin) -> list[str]:
    """The wanted sessions that have candidates with no outcome yet."""
    rows = undecided_transcripts(db, origin)
    counts = event_counts(db, wanted) if rows else {}
    sessions = {session_id for session_id, transcript_id in rows if transcript_id in counts}
    unwanted = unwanted_sessions(db, wanted) if sessions and origin == "model" else []
    return sorted(sessions.difference(unwanted))
