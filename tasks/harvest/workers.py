"""The work that other processes share: reading, detecting and suggesting. It needs no Prefect."""

import gc
import multiprocessing
import os
import signal
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar, TypeVarTuple

import pyarrow
from msgspec import Struct

from rowen.agents.adapter import Adapter, Piece, read_safely
from rowen.agents.registry import adapters
from rowen.agents.source import Cursor
from rowen.errors import RowenError
from rowen.privacy.leaks import LeakCheck
from rowen.register.lineages import load_lineages
from rowen.register.store import Register
from rowen.schemas.findings import Candidate
from rowen.schemas.lineage import Lineage, Stretch
from rowen.schemas.runs import Value
from rowen.schemas.tables import events_table
from rowen.tasks.harvest.check import checked
from rowen.tasks.harvest.detectors.detect import detect
from rowen.tasks.harvest.discover import Unread

# Starting a process costs about as much as reading this much.
MIN_BYTES_FOR_WORKERS = 48 << 20
# Each holds up to 250 MB, and a harvest has 1 GB.
MAX_WORKERS = 2
BYTES_PER_BATCH = 24 << 20

Arguments = TypeVarTuple("Arguments")
Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def explaining_lost_workers() -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool:
        raise RowenError(
            "A worker process was killed, perhaps for lack of memory. "
            "What was finished is saved; harvest again."
        ) from None


class Workers(Struct, frozen=True):
    """Processes, a cluster or, with no executor, this thread."""

    executor: Executor | None = None
    count: int = 1

    def run(self, function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        if not self.executor:
            return function(*arguments)
        with explaining_lost_workers():
            return self.executor.submit(function, *arguments).result()

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        with explaining_lost_workers():
            return list((self.executor.map if self.executor else map)(function, items))

    def stop(self) -> None:
        if self.executor:
            self.executor.shutdown()


def start_processes(unread_bytes: int) -> Workers:
    if unread_bytes < MIN_BYTES_FOR_WORKERS:
        return Workers()
    count = min(MAX_WORKERS, os.cpu_count() or 1)
    context = multiprocessing.get_context("spawn")
    return Workers(ProcessPoolExecutor(count, context, _start_worker), count)


def _start_worker() -> None:
    follow_parent()
    gc.set_threshold(20_000)  # As in the parent: most objects last.


def follow_parent() -> None:
    """Leave Ctrl-C to the parent, and exit when it does, even if it is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class Batch(Struct, frozen=True):
    """The transcripts of one `read` task."""

    unread: Sequence[Unread]
    started: "Future[Read] | None" = None
    """Workers start at once, so that they read while Prefect starts."""


class Part(Struct, frozen=True):
    """A piece of a transcript, whose events wait in its batch's file until they are stored."""

    piece: Piece
    file: str
    start_byte: int
    size_bytes: int
    last_session_id: str | None


class ReadTranscript(Struct, frozen=True):
    unread: Unread
    parts: Sequence[Part]
    has_lost_content: bool = False
    """Only for one that is read again: whether it lacks something that it once had."""
    problem: str | None = None
    """Why it is set aside."""


class Read(Value, frozen=True):
    transcripts: Sequence[ReadTranscript]
    failures: Sequence[str]

    @property
    def size_bytes(self) -> int:
        return sum(part.size_bytes for one in self.transcripts for part in one.parts)


@explaining_lost_workers()
def start_batches(unread: Sequence[Unread], workers: Workers, spool: Path) -> list[Batch]:
    groups: list[list[Unread]] = []
    size = BYTES_PER_BATCH
    for item in unread:
        if size >= BYTES_PER_BATCH:
            groups.append([])
            size = 0
        groups[-1].append(item)
        size += item.unread_bytes
    executor = workers.executor
    return [
        Batch(one, executor.submit(read_batch, one, spool) if executor else None) for one in groups
    ]


def read_batch(unread: Sequence[Unread], spool: Path) -> Read:
    """A file that has vanished gives nothing; one that cannot be opened is tried next time."""
    agents, transcripts, failures = adapters(), [], []
    own_name = uuid.uuid4().hex
    for item in unread:
        known = item.transcript
        parts: list[Part] = []
        adapter = agents[known.agent]
        saved = Cursor(known.read_bytes, known.fingerprint, known.reader_state)
        try:
            has_lost = item.is_outdated and adapter.is_replaced(known.path, saved)
            for piece, table in _pieces(
                adapter, known.path, Cursor() if item.is_outdated else saved
            ):
                parts.append(_spooled(piece, table, spool / own_name))
            transcripts.append(ReadTranscript(item, parts, has_lost))
        except SpoolError as error:
            raise OSError(f"Could not write to {spool}: {error}") from None
        except FileNotFoundError:
            continue
        except OSError as error:
            failures.append(f"Cannot read {known.path}: {error.strerror or error}.")
        except Exception as error:
            # The error's message may quote the transcript.
            problem = f"its reader failed with {type(error).__name__}"
            transcripts.append(ReadTranscript(item, [], problem=problem))
    return Read(transcripts, failures)


class SpoolError(Exception):
    """A fault of Rowen's home, which must not be blamed on a transcript."""


def _pieces(adapter: Adapter, path: str, cursor: Cursor) -> Iterator[tuple[Piece, pyarrow.Table]]:
    while True:
        piece = read_safely(adapter, path, cursor)
        table, piece.events = events_table(piece.events), []
        yield piece, table
        if not piece.has_more:
            return
        cursor = piece.cursor


def _spooled(piece: Piece, table: pyarrow.Table, file: Path) -> Part:
    # Straight to a file, Arrow would make several system calls for each column.
    buffer = pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(buffer, table.schema) as writer:
        writer.write(table)
    try:
        with file.open("ab") as stream:
            start_byte, size_bytes = stream.tell(), stream.write(buffer.getvalue())
    except OSError as error:
        raise SpoolError(error) from None
    last_session_id = table["session_id"][-1].as_py() if len(table) else None
    return Part(piece, str(file), start_byte, size_bytes, last_session_id)


def unspooled(part: Part) -> pyarrow.Table:
    with pyarrow.OSFile(part.file) as file:
        data = file.read_at(part.size_bytes, part.start_byte)
    return pyarrow.ipc.open_stream(data).read_all()


class Sighting(Struct, frozen=True):
    """A candidate, and where in which transcript it became one."""

    candidate: Candidate
    transcript_id: int
    position: int


class Detected(Value, frozen=True):
    sightings: list[Sighting]
    last_events: list[tuple[int, int, str]]
    """The transcript, position and session of each transcript's last event."""


def run_detectors(register: Register, stretches: Sequence[Stretch], leaks: LeakCheck) -> Detected:
    detected = Detected([], [])
    for lineage in load_lineages(register, stretches):
        for candidate in detect(lineage):
            detected.sightings.append(_sighting(checked(candidate, lineage, leaks), lineage))
        for last in {event.transcript_id: event for event in lineage.events}.values():
            detected.last_events.append((last.transcript_id, last.position, last.session_id))
    return detected


def _sighting(candidate: Candidate, lineage: Lineage) -> Sighting:
    event = lineage.by_id[candidate.event_id]
    if candidate.class_ == "compact-delta":
        event = lineage.compactions.get(candidate.compact_event_id or "", event)
    return Sighting(candidate, event.transcript_id, event.position)
