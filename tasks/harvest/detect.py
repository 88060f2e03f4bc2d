"""The tasks that run the detectors over each lineage that has changed."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence

from rowen.engine.dag import task
from rowen.findings.revision import drop_untaught, revise_candidates
from rowen.register.candidates import add_candidates
from rowen.register.goals import inherited_counts
from rowen.register.lineages import group_lineages, stretch_contents, stretch_events
from rowen.register.progress import mark_detected
from rowen.register.store import Connection
from rowen.schemas.harvest import Done
from rowen.schemas.lineage import Stretch
from rowen.schemas.ranges import Ranges, holds
from rowen.schemas.runs import Value
from rowen.tasks.harvest.idle import detector_version
from rowen.tasks.harvest.pending import pending_events
from rowen.tasks.harvest.setup import Harvest
from rowen.tasks.harvest.workers import Detected, Sighting, Workers, run_detectors


class Load(Value, frozen=True):
    """As many lineages as are held in memory at once."""

    stretches: Sequence[Stretch]
    key: str
    """Equal only for the same events, detectors and private tokens."""


class Loads(Value, frozen=True):
    loads: Sequence[Load]
    pending: Ranges
    version: str


def cache_key(*inputs: object) -> str:
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()[:32]


def loads_with(
    db: Connection, transcript_ids: Sequence[int], newest_first: bool = True
) -> Iterator[tuple[list[Stretch], str, set[int]]]:
    """Each load's stretches, a digest of their events, and their transcripts."""
    groups = group_lineages(db, transcript_ids, newest_first) if transcript_ids else []
    contents = stretch_contents(db, {one.lineage_id for group in groups for one in group})
    for group in groups:
        own = [contents[one.lineage_id, one.number] for one in group]
        digest = cache_key(group, [content.digest for content in own])
        yield group, digest, {id_ for content in own for id_ in content.transcript_ids}


@task
def plan_lineages(harvest: Harvest, after: Done) -> Loads:
    version = detector_version()
    with harvest.register.read() as db:
        pending = pending_events(db, harvest.filter, "detector")
        loads = [
            Load(stretches, cache_key(digest, version, harvest.leaks.tokens))
            for stretches, digest, _ in loads_with(db, list(pending), newest_first=False)
        ]
    return Loads(loads, pending, version)


def detect(harvest: Harvest, load: Load) -> Detected:
    """Pure, so the flow caches it on `load.key`."""
    workers = harvest.workers or Workers()
    return workers.run(run_detectors, harvest.register, load.stretches, harvest.leaks)


@task
def store_candidates(harvest: Harvest, plan: Loads, detected: Sequence[Detected]) -> Done:
    """Put what the detectors say in the place of what they said, and mark the events as done."""
    if not plan.pending:
        return Done()
    sightings = [sighting for one in detected for sighting in one.sightings]
    with harvest.register.commit() as db:
        drop_untaught(db)
        cited = stretch_events(db, [one for load in plan.loads for one in load.stretches])
        replacements = revise_candidates(db, cited, [one.candidate for one in sightings])
        inherited = inherited_counts(db)
        due = [one.candidate for one in sightings if _is_due(one, harvest, inherited)]
        added = add_candidates(db, [*replacements, *due])
        mark_detected(db, plan.pending, plan.version)
    sessions = (
        session_id
        for one in detected
        for transcript_id, position, session_id in one.last_events
        if holds(plan.pending.get(transcript_id, []), position)
    )
    return Done(sessions=frozenset(sessions), outcomes=tuple(one.outcome for one in added))


def _is_due(sighting: Sighting, harvest: Harvest, inherited: Mapping[int, int]) -> bool:
    """Detectors see a whole lineage, but not all of it is this run's to report."""
    if since := harvest.filter.since:
        return sighting.candidate.occurred_at >= since
    return sighting.position >= inherited.get(sighting.transcript_id, 0)
