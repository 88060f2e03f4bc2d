"""Reading transcripts ahead of the register's writer, on every core when there is much to read."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future
from typing import Any

from msgspec import Struct

from rowen.agents.pieces import Piece, read_piece
from rowen.agents.source import Cursor
from rowen.schemas.tables import events_table
from rowen.tasks.harvest.discover import Unread

# Events take a few percent of their transcript's size, so this much may be read ahead.
READ_AHEAD_BYTES = 1 << 30


class Batch(Struct):
    """A piece of a transcript, with its events moved into an Arrow table."""

    piece: Piece
    table: Any


class Reading:
    """Starts at once, so that with workers it goes on while Prefect starts."""

    def __init__(self, unread: Sequence[Unread], workers: Executor | None) -> None:
        self.total_bytes = sum(item.unread_bytes for item in unread)
        self._waiting = deque(unread)
        self._started: deque[tuple[Unread, Future[Batch]]] = deque()
        self._ahead_bytes = 0
        self._workers = workers
        self._read_ahead()

    def batches(self) -> Iterator[tuple[Unread, Batch | OSError]]:
        """Every transcript's batches in order. A file that has vanished gives none."""
        while self._started or self._waiting:
            item, future = (
                self._started.popleft() if self._started else (self._waiting.popleft(), None)
            )
            self._ahead_bytes -= item.unread_bytes
            self._read_ahead()
            try:
                batch = future.result() if future else read_batch(item)
                yield item, batch
                while batch.piece.has_more:
                    batch = read_batch(item, batch.piece.cursor)
                    yield item, batch
            except FileNotFoundError:
                continue
            except OSError as error:
                yield item, error

    def _read_ahead(self) -> None:
        while self._workers and self._waiting and self._ahead_bytes < READ_AHEAD_BYTES:
            item = self._waiting.popleft()
            self._ahead_bytes += item.unread_bytes
            self._started.append((item, self._workers.submit(read_batch, item)))


def read_batch(item: Unread, cursor: Cursor | None = None) -> Batch:
    known = item.transcript
    cursor = cursor or Cursor(known.read_bytes, known.fingerprint, known.reader_state)
    piece = read_piece(known.path, known.agent, cursor)
    table, piece.events = events_table(piece.events), []
    return Batch(piece, table)
