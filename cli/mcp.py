"""`rowen mcp`."""

import os
import signal
from argparse import ArgumentParser, Namespace

from rowen.home import Home


def add_mcp(parser: ArgumentParser) -> None:
    parser.epilog = "An agent starts this in the project's folder, and talks to it over stdio."
    parser.set_defaults(run=_run_mcp)


def _run_mcp(arguments: Namespace) -> int:
    from rowen.recall.server import serve

    # Unwinding would wait for the thread that reads stdin. A commit is safe to kill at any point.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_DFL)
    serve(Home(arguments.home), os.getcwd())
    return 0
