"""`.trace_lock`, which tells the capture hook not to compact the trace."""

import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from rowen.home.locks import LockHeld

STALE_AFTER_MINUTES = 30
HOLDER = re.compile(r"rowen pid:(\d+) host:(\S+)")


@contextmanager
def trace_lock(path: Path) -> Iterator[None]:
    claim = f"rowen pid:{psutil.Process().pid} host:{socket.gethostname()}\n".encode()
    if path.exists() and is_stale(path):
        path.unlink(missing_ok=True)
    try:
        with path.open("xb") as file:
            file.write(claim)
    except FileExistsError:
        raise LockHeld(
            f"Another run holds the lock {path}. Try again when it has finished, or delete the "
            "file if none is running."
        ) from None
    try:
        yield
    finally:
        if path.exists() and path.read_bytes() == claim:
            path.unlink()


def is_stale(path: Path) -> bool:
    """Rowen's own lock lasts as long as its process. Any other can only be judged by its age."""
    taken_at = path.stat().st_mtime
    holder = HOLDER.match(path.read_text(encoding="utf-8", errors="replace"))
    if not holder or holder[2] != socket.gethostname():
        return time.time() - taken_at > STALE_AFTER_MINUTES * 60
    try:
        # A process that is younger than the lock has only inherited the number.
        return psutil.Process(int(holder[1])).create_time() > taken_at + 2
    except psutil.NoSuchProcess:
        return True
