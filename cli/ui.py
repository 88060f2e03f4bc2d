"""`rowen ui`: the local web app."""

import sys
import threading
import webbrowser
from argparse import ArgumentParser, Namespace

from rowen.errors import UsageError
from rowen.home import Home

IDLE_MINUTES = 30
MAX_PORT = 65_535


def add_ui(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        metavar="N",
        type=int,
        default=0,
        help="the port on loopback (default: a free one)",
    )
    parser.add_argument("--no-open", action="store_true", help="only print the sign-in address")
    parser.add_argument(
        "--idle",
        metavar="MINUTES",
        type=float,
        default=IDLE_MINUTES,
        help=f"exit after this long without a request (default: {IDLE_MINUTES})",
    )
    parser.set_defaults(run=run_ui)


def run_ui(arguments: Namespace) -> int:
    if not 0 <= arguments.port <= MAX_PORT:
        raise UsageError(f"--port is a number up to {MAX_PORT}, and {arguments.port} is not.")
    if not arguments.idle > 0:
        raise UsageError("--idle is a number of minutes above 0.")
    from rowen.web.app import Server

    server = Server(Home(arguments.home), arguments.port, 60 * arguments.idle)
    print(server.access.sign_in_address, flush=True)
    print("That address signs you in, so keep it to yourself. Ctrl-C stops Rowen.", file=sys.stderr)
    if not arguments.no_open:
        # A browser in the terminal returns only when it is closed.
        address = server.access.single_use_address()
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    threading.Thread(target=_prepare_for_decisions).start()
    try:
        server.run_until_idle()
    except KeyboardInterrupt:
        return 0
    print(f"Stopped after {arguments.idle:g} minutes without use.", file=sys.stderr)
    return 0


def _prepare_for_decisions() -> None:
    """While the person reads the first page. These take longer to load than a decision takes."""
    from rowen.privacy.secrets import scanner
    from rowen.schemas.contracts import contracts

    contracts()
    scanner()
