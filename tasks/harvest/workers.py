"""Processes that share a large harvest's reading and detecting among the cores."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor

# Starting a process costs about as much as reading this much.
MIN_BYTES_FOR_WORKERS = 48 << 20
MAX_WORKERS = 3


def workers_for(unread_bytes: int) -> ProcessPoolExecutor | None:
    if unread_bytes < MIN_BYTES_FOR_WORKERS:
        return None
    count = min(MAX_WORKERS, os.cpu_count() or 1)
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), follow_parent)


def follow_parent() -> None:
    """Leave Ctrl-C to the parent, and exit when it does, even if it is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
