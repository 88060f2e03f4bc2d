"""Progress: bars on a terminal, or plain lines for a program to read."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None] | None]:
    """A function to call with a step's name, how much of it is done, and how much there is."""
    if not sys.stderr.isatty():
        yield None
        return

    from rich.console import Console
    from rich.progress import Progress, TaskID

    bars: dict[str, TaskID] = {}
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as display:

        def update(step: str, done: int, total: int) -> None:
            if step not in bars:
                bars[step] = display.add_task(step)
            display.update(bars[step], completed=done, total=total)

        yield update


def print_progress(step: str, done: int, total: int) -> None:
    print(f"{step}: {done} of {total}", file=sys.stderr, flush=True)
