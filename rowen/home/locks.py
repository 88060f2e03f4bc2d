"""Locks between Rowen's processes. The system frees a dead holder's lock."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from rowen.errors import RowenError
from rowen.home import Home

FOREVER = -1


class LockHeld(RowenError):
    """Another process did not let go in time."""


@contextmanager
def hold(home: Home, name: str, wait_seconds: float) -> Iterator[None]:
    """Hold the home's lock called `name`, or say who does."""
    home.create()
    folder = home.path / "locks"
    holder = folder / f"{name}.holder"
    lock = FileLock(folder / f"{name}.lock")
    try:
        lock.acquire(timeout=wait_seconds)
    except Timeout:
        who = f"process {holder.read_text()}" if holder.exists() else "another process"
        raise LockHeld(
            f"The {name} lock in {home.path} is held by {who}. Try again when it has finished."
        ) from None
    try:
        holder.write_text(str(os.getpid()))
        yield
    finally:
        holder.unlink(missing_ok=True)
        lock.release()
