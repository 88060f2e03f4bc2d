"""The fast model's reading: the tasks that cut chunks, and that store what it saw in them."""

import re
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby

from rowen.engine.asking import Answer, Asker
from rowen.engine.dag import parts, task
from rowen.files.versions import source_version
from rowen.models.budget import Spend, call_price, meant_by_alias
from rowen.models.request import LimitReached, NoAnswer, Request, RequestFailed, RequestTooLong
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.register import progress
from rowen.register.candidates import add_candidates, count_undecided_by_model
from rowen.register.lineages import load_lineages
from rowen.register.runs import record_calls
from rowen.register.store import Connection
from rowen.schemas.calls import ModelCall
from rowen.schemas.events import StoredEvent
from rowen.schemas.findings import Candidate
from rowen.schemas.harvest import Done, Estimate, Spending
from rowen.schemas.lineage import Lineage, Stretch
from rowen.schemas.ranges import Extractor, Ranges, holds
from rowen.schemas.replies import Observation, Observations
from rowen.schemas.runs import Value
from rowen.tasks.harvest.check import checked, dropped
from rowen.tasks.harvest.chunks import Chunk, compaction_chunks, event_chunks
from rowen.tasks.harvest.detect import cache_key, loads_with
from rowen.tasks.harvest.pending import (
    RUNS_BEFORE_SETTING_ASIDE,
    event_counts,
    only_wanted,
    pending_compactions,
    pending_events,
    turns_to_read,
)
from rowen.tasks.harvest.setup import Harvest
from rowen.tasks.harvest.teach import teaching_sizes

# Answers are cached, so a crash between commits costs no call.
SECONDS_PER_COMMIT = 60
USUAL_REPLY_TOKENS = 500
TEACHING_TOKENS_PER_REPLY_TOKEN = 8
CAUSE_CHARACTERS = 80
CHUNK_SOURCES = ("tasks/harvest/chunks.py", "tasks/harvest/lines.py", "schemas/*.py", "text/*.py")

Extracted = Answer[Chunk, Observations]


class ChunkLoad(Value, frozen=True):
    """Some lineages, and what of them the model has yet to read."""

    stretches: Sequence[Stretch]
    pending: Ranges
    compactions: Sequence[tuple[int, int, Extractor]]
    key: str


class ChunkLoads(Value, frozen=True):
    loads: Sequence[ChunkLoad]


class Chunks(Value, frozen=True):
    chunks: list[Chunk]


@task
def plan_chunks(harvest: Harvest, after: Done) -> ChunkLoads:
    rules = source_version(*CHUNK_SOURCES), harvest.settings.models.chunk_tokens
    with harvest.register.read() as db:
        pending = pending_events(db, harvest.filter, "model")
        compactions = pending_compactions(db, harvest.filter)
        loads = []
        for stretches, digest, ids in loads_with(db, [*pending, *(one[0] for one in compactions)]):
            ranges = {id_: pending[id_] for id_ in sorted(ids) if id_ in pending}
            own = [one for one in compactions if one[0] in ids]
            loads.append(ChunkLoad(stretches, ranges, own, cache_key(digest, ranges, own, rules)))
    return ChunkLoads(loads)


def chunk(harvest: Harvest, load: ChunkLoad) -> Chunks:
    """The newest first. Pure, so the flow caches it on `load.key`."""
    tokens = harvest.settings.models.chunk_tokens
    extractors = {(id_, position): name for id_, position, name in load.compactions}
    chunks: list[Chunk] = []
    lineages = load_lineages(harvest.register, load.stretches)
    for stretch, lineage in zip(load.stretches, lineages, strict=True):
        own = event_chunks(stretch, lineage, partial(_is_in, load.pending), tokens)
        for event in lineage.compactions.values():
            if extractor := extractors.get((event.transcript_id, event.position)):
                own += compaction_chunks(stretch, lineage, event, extractor, tokens)
        chunks += (one.without_event_texts() for one in reversed(own))
    return Chunks(chunks)


def _is_in(ranges: Ranges, event: StoredEvent) -> bool:
    return holds(ranges.get(event.transcript_id, []), event.position)


def _request_for(chunk: Chunk) -> Request[Observations]:
    prompt = "harvest-compaction" if chunk.compaction else "harvest-extract"
    return Request(prompt, chunk.text, Observations, "fast")


class Round(Value, frozen=True):
    """What is to be committed besides some answers."""

    finished: dict[Extractor, list[StoredEvent]]
    calls: Sequence[ModelCall]


class ChunkQueue:
    """Feeds chunks to the model as there is room, and knows when an event has been read whole.

    The flow owns it. No task sees it.
    """

    def __init__(self, results: Iterable[Chunks], asker: Asker) -> None:
        self._results = iter(results)
        self._asker = asker
        self._queue: deque[Chunk] = deque()
        # A long prompt or a compaction may need several chunks, and is done when all are.
        self._unanswered: Counter[tuple[Extractor, str]] = Counter()
        self._finished: dict[Extractor, list[StoredEvent]] = defaultdict(list)

    def has_more(self) -> bool:
        while not (self._queue or self._asker.stopped) and (result := next(self._results, None)):
            self._add(result, result.chunks)
        return bool(self._queue) and not self._asker.stopped

    def extract(self) -> Iterator[tuple[list[Extracted], Round]]:
        """Ask until half of what is left of the cap is spent, since consolidation needs some."""
        answers, started = [], time.monotonic()
        for answer in self._asker.ask_about(self._within_budget(), _request_for, "extract"):
            if isinstance(answer.reply, RequestTooLong) and (halves := answer.subject.halves()):
                self._add(answer, halves)
                self._finish(answer.subject)
                continue
            answers.append(answer)
            if isinstance(answer.reply, Observations):
                self._finish(answer.subject)
            if time.monotonic() - started > SECONDS_PER_COMMIT:
                yield answers, self._take_round()
                answers, started = [], time.monotonic()
        if answers or self._finished:
            yield answers, self._take_round()

    def _within_budget(self) -> Iterator[Chunk]:
        config, before = self._asker.config, self._asker.spend
        halfway_usd = (before.counted_usd + config.budget_usd) / 2
        halfway_tokens = (before.tokens + config.budget_tokens) / 2
        while self.has_more():
            spend = self._asker.spend
            if spend.counted_usd > halfway_usd or spend.tokens > halfway_tokens:
                return
            if (one := self._queue.popleft()).citable:
                yield one
            else:
                self._finish(one)

    def _add(self, source: Value, chunks: list[Chunk]) -> None:
        self._queue.extendleft(parts(source, reversed(chunks)))
        self._unanswered.update(
            (one.extractor, event.event_id) for one in chunks for event in one.covered
        )

    def _finish(self, one: Chunk) -> None:
        for event in one.covered:
            key = one.extractor, event.event_id
            self._unanswered[key] -= 1
            if not self._unanswered[key]:
                del self._unanswered[key]
                self._finished[one.extractor].append(event)

    def _take_round(self) -> Round:
        finished, self._finished = dict(self._finished), defaultdict(list)
        return Round(finished, self._asker.take_calls())


@task
def store_observations(
    harvest: Harvest, answers: Sequence[Extracted], round: Round, after: Done
) -> Done:
    """Commit the model's candidates together with its progress."""
    read = [(one.subject, one.reply) for one in answers if isinstance(one.reply, Observations)]
    seen = [(chunk, observation) for chunk, reply in read for observation in reply.observations]
    cited = [(chunk, one) for chunk, one in seen if str(one.line) in chunk.citable]
    candidates: list[Candidate] = []
    for stretch, own in groupby(cited, lambda pair: pair[0].stretch):
        [lineage] = load_lineages(harvest.register, [stretch])
        candidates += (_as_candidate(chunk, one, lineage, harvest.leaks) for chunk, one in own)
    # A backfill asks for a second opinion on what an earlier model dismissed.
    replacing = ["unsupported", "noise", "waiting"] if harvest.filter.since else ["unsupported"]
    with harvest.register.commit() as db:
        added = add_candidates(db, candidates, replacing)
        for extractor, events in round.finished.items():
            progress.mark(db, extractor, progress.event_ranges(events))
            progress.clear_failures(db, extractor, [event.event_id for event in events])
        failures = tuple(
            _note_failure(db, harvest.run.id, one.subject, one.reply)
            for one in answers
            if isinstance(one.reply, RequestFailed)
        )
        record_calls(db, round.calls)
    return Done(
        sessions=frozenset(chunk.covered[0].session_id for chunk, _ in read),
        chunks=len(read),
        outcomes=(*(one.outcome for one in added), *["unsupported"] * (len(seen) - len(cited))),
        failures=failures,
    )


def _as_candidate(
    chunk: Chunk, observation: Observation, lineage: Lineage, leaks: LeakCheck
) -> Candidate:
    event = chunk.citable[str(observation.line)].event
    words = re.sub(r"\W+", "-", without_home_paths(observation.cause).casefold())
    cause, wording = words.strip("-")[:CAUSE_CHARACTERS], observation.lesson.wording()
    candidate = lineage.candidate(
        event, observation.kind, cause, observation.quote, wording, origin="model"
    )
    is_loss = observation.kind == "compact-delta"
    if is_loss and chunk.compaction:
        candidate.compact_event_id = chunk.compaction.compact_event_id
        candidate.related_event_ids = [chunk.compaction.event_id]
    if not wording.title or (is_loss and not _could_be_lost(chunk, event)):
        return dropped(candidate, "unsupported")
    return checked(candidate, lineage, leaks)


def _could_be_lost(chunk: Chunk, event: StoredEvent) -> bool:
    """Only words from before a compaction can be, and only its summary can show it."""
    if not (chunk.compaction and chunk.compaction.text and chunk.around_summary):
        return False
    order = [line.event.event_id for line in chunk.citable.values()]
    return order.index(event.event_id) < order.index(chunk.compaction.event_id)


def _note_failure(db: Connection, run_id: str, chunk: Chunk, error: RequestFailed) -> str:
    """Count a failure against a chunk, unless it is the provider's, and say what becomes of it."""
    first, fate = chunk.covered[0], "stays pending"
    runs = 0
    if not isinstance(error, NoAnswer):
        runs = progress.count_failure(db, run_id, chunk.extractor, first.event_id, str(error))
    if runs >= RUNS_BEFORE_SETTING_ASIDE:
        progress.mark(db, chunk.extractor, progress.event_ranges(chunk.covered), "set-aside")
        fate = "has failed three runs in a row and is set aside (--since retries it)"
    return f"A chunk of session {first.session_id} {fate}: {error}"


class Sizes(Value, frozen=True):
    input_tokens: list[int]


def request_sizes(result: Chunks) -> Sizes:
    sizes = Sizes([_request_for(one).input_tokens for one in result.chunks if one.citable])
    return next(parts(result, [sizes]))


@task
def estimate_cost(harvest: Harvest, plan: ChunkLoads, loads: Sequence[Sizes]) -> Done:
    config = harvest.settings.models
    sizes = [size for load in loads for size in load.input_tokens]
    requests = [(config.fast, size, USUAL_REPLY_TOKENS) for size in sizes]
    with harvest.register.read() as db:
        requests += (
            (config.strong, size, size // TEACHING_TOKENS_PER_REPLY_TOKEN)
            for size in teaching_sizes(db, harvest)
        )
    spend = Spend()
    for model, size, reply_tokens in requests:
        cost = call_price(model, size, reply_tokens, config)
        spend += Spend.of_call(size + reply_tokens, cost, model)
    estimate = Estimate(
        sum(size for _, size, _ in requests),
        None if spend.unpriced_tokens else spend.priced_usd,
        spend.passed_cap(config) if harvest.model else None,
        meant_by_alias(config.fast, config),
    )
    return Done(chunks=len(sizes), estimate=estimate)


def spending(harvest: Harvest, asker: Asker) -> Done:
    spend, stopped = asker.spend, asker.stopped
    with harvest.register.read() as db:
        unfinished = progress.unfinished(db, "model", event_counts(db, harvest.filter))
        left = only_wanted(db, harvest.filter, unfinished)
        candidates_left = count_undecided_by_model(db)
        turns_left = len(turns_to_read(db, harvest.filter, asker.config.strong))
    is_at_limit = isinstance(stopped, LimitReached)
    spent = Spending(
        calls=spend.calls,
        tokens=spend.tokens,
        cost_usd=None if spend.unpriced_tokens else spend.priced_usd,
        stopped=str(stopped) if is_at_limit else None,
        events_left=sum(end - start for ranges in left.values() for start, end in ranges),
        candidates_left=candidates_left,
        turns_left=turns_left,
    )
    return Done(spending=spent, failures=(str(stopped),) if stopped and not is_at_limit else ())
