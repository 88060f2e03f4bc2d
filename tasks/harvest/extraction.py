"""The fast model's reading of the chunks."""

import re
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from functools import partial

from rowen.engine.asking import Asker
from rowen.models.request import ModelError, Request, RequestFailed, RequestTooLong
from rowen.privacy.leaks import without_home_paths
from rowen.register import progress
from rowen.register.candidates import add_candidates
from rowen.register.lineages import lineages_of
from rowen.register.progress import Extractor, Ranges
from rowen.schemas.events import StoredEvent
from rowen.schemas.findings import Candidate
from rowen.schemas.ranges import holds
from rowen.schemas.replies import Observation, Observations
from rowen.tasks.harvest.check import checked, count_drops, dropped
from rowen.tasks.harvest.chunks import Chunk, chunks_of, compaction_chunks
from rowen.tasks.harvest.pending import pending_compactions, pending_events
from rowen.tasks.harvest.run import Run

# Answers are cached, so a crash between commits costs no call.
SECONDS_PER_COMMIT = 60


def planned_chunks(run: Run) -> Iterator[list[Chunk]]:
    """The chunks of each lineage that has pending events, newest lineage first."""
    with run.register.read() as db:
        pending = pending_events(db, run.reach, "model")
        compactions = pending_compactions(db, run.reach)
    tokens = run.settings.models.chunk_tokens
    transcript_ids = {*pending, *(transcript_id for transcript_id, _ in compactions)}
    visited: set[int] = set()
    for lineage in lineages_of(run.register, transcript_ids):
        chunks = chunks_of(lineage, partial(is_in, pending), tokens)
        for event in lineage.compactions.values():
            if extractor := compactions.get((event.transcript_id, event.position)):
                chunks += compaction_chunks(lineage, event, extractor, tokens)
        visited |= transcript_ids & {event.transcript_id for event in lineage.events}
        run.progress("Extracting", len(visited), len(transcript_ids))
        yield chunks[::-1]


def is_in(ranges: Ranges, event: StoredEvent) -> bool:
    return holds(ranges.get(event.transcript_id, []), event.position)


def request_for(chunk: Chunk) -> Request[Observations]:
    prompt = "harvest-compaction" if chunk.compaction else "harvest-extract"
    return Request(prompt, chunk.text, Observations, "fast")


class Extraction:
    """Works through the pending chunks, committing candidates together with progress."""

    def __init__(self, run: Run, asker: Asker) -> None:
        self.run = run
        self.asker = asker
        self._plan = planned_chunks(run)
        self._queue: deque[Chunk] = deque()
        # A long prompt or a compaction may need several chunks, and is done when all are.
        self._unanswered: Counter[tuple[Extractor, str]] = Counter()
        self._candidates: list[Candidate] = []
        self._done: dict[Extractor, list[StoredEvent]] = defaultdict(list)
        self._failed: list[tuple[Chunk, ModelError]] = []
        self._counted_failures: dict[tuple[Extractor, str], bool] = {}

    def has_more(self) -> bool:
        while not self._queue and (chunks := next(self._plan, None)) is not None:
            self._enqueue(chunks)
        return bool(self._queue) and not self.asker.stopped

    def read_some(self) -> None:
        """Read chunks until half of what is left of the cap is spent; consolidation needs some."""
        sent: dict[int, Chunk] = {}
        committed_at = time.monotonic()
        try:
            for index, reply in self.asker.ask_each(self._requests(sent)):
                self._take(sent.pop(index), reply)
                if time.monotonic() - committed_at > SECONDS_PER_COMMIT:
                    self._commit()
                    committed_at = time.monotonic()
        finally:
            self._commit()

    def _requests(self, sent: dict[int, Chunk]) -> Iterator[Request[Observations]]:
        config, before, index = self.asker.config, self.asker.spend, 0
        halfway_usd = (before.priced_usd + config.budget_usd) / 2
        halfway_tokens = (before.tokens + config.budget_tokens) / 2
        while self.has_more():
            if (
                self.asker.spend.priced_usd > halfway_usd
                or self.asker.spend.tokens > halfway_tokens
            ):
                return
            chunk = self._queue.popleft()
            if chunk.citable:
                sent[index] = chunk
                index += 1
                yield request_for(chunk)
            else:
                self._finish(chunk)

    def _enqueue(self, chunks: list[Chunk]) -> None:
        self._queue.extendleft(reversed(chunks))
        self._unanswered.update(
            (chunk.extractor, event.event_id) for chunk in chunks for event in chunk.covered
        )

    def _take(self, chunk: Chunk, reply: Observations | ModelError) -> None:
        if isinstance(reply, Observations):
            self.run.summary.chunks += 1
            self.run.count_session(chunk.covered[0].session_id)
            for observation in reply.observations:
                self._add_candidate(chunk, observation)
            self._finish(chunk)
        elif isinstance(reply, RequestTooLong) and (parts := chunk.halves()):
            self._enqueue(parts)
            self._finish(chunk)
        elif isinstance(reply, RequestFailed):
            self._failed.append((chunk, reply))

    def _add_candidate(self, chunk: Chunk, observation: Observation) -> None:
        line = chunk.citable.get(str(observation.line))
        if not line:
            self.run.summary.unsupported += 1
            return
        cause = re.sub(r"\W+", "-", without_home_paths(observation.cause).casefold()).strip("-")[
            :80
        ]
        wording = observation.lesson.wording()
        candidate = chunk.lineage.candidate(
            line.event, observation.kind, cause, observation.quote, wording, origin="model"
        )
        if observation.kind == "compact-delta" and chunk.compaction:
            candidate.compact_event_id = chunk.compaction.compact_event_id
            candidate.related_event_ids = [chunk.compaction.event_id]
        if not wording.title or (
            observation.kind == "compact-delta" and not could_be_lost(chunk, line.event)
        ):
            self._candidates.append(dropped(candidate, "unsupported"))
        else:
            self._candidates.append(checked(candidate, chunk.lineage, self.run.leaks))

    def _finish(self, chunk: Chunk) -> None:
        for event in chunk.covered:
            key = chunk.extractor, event.event_id
            self._unanswered[key] -= 1
            if not self._unanswered[key]:
                del self._unanswered[key]
                self._done[chunk.extractor].append(event)

    def _commit(self) -> None:
        if not (self._candidates or self._done or self._failed):
            return
        run = self.run
        # A backfill asks for a second opinion on what an earlier model dismissed.
        replacing = ["unsupported", "noise", "waiting"] if run.reach.since else ["unsupported"]
        with run.register.commit() as db:
            count_drops(run.summary, add_candidates(db, self._candidates, replacing))
            for extractor, events in self._done.items():
                progress.mark(db, extractor, progress.ranges_of(events))
                progress.clear_failures(db, extractor, [event.event_id for event in events])
            for chunk, error in self._failed:
                first = chunk.covered[0]
                key = chunk.extractor, first.event_id
                if key not in self._counted_failures:
                    self._counted_failures[key] = progress.has_failed_too_often(
                        db, *key, str(error)
                    )
                fate = "stays pending"
                if self._counted_failures[key]:
                    progress.mark(
                        db, chunk.extractor, progress.ranges_of(chunk.covered), "set-aside"
                    )
                    fate = "has failed three runs in a row and is set aside (--since retries it)"
                run.summary.failures.append(
                    f"A chunk of session {first.session_id} {fate}: {error}"
                )
            self.asker.record(db)
        self._candidates, self._done, self._failed = [], defaultdict(list), []


def could_be_lost(chunk: Chunk, event: StoredEvent) -> bool:
    """Only words from before a compaction can be, and only its whole summary can show it."""
    if not (chunk.compaction and chunk.compaction.text and chunk.around_summary):
        return False
    order = [line.event.event_id for line in chunk.citable.values()]
    return order.index(event.event_id) < order.index(chunk.compaction.event_id)
