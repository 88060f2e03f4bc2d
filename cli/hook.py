"""`rowen hook`."""

from argparse import ArgumentParser, Namespace

from rowen.agents.message import AGENTS
from rowen.feed.quick import EVENTS, run_hook
from rowen.home import Home


def add_hook(parser: ArgumentParser) -> None:
    parser.add_argument(
        "event",
        choices=EVENTS,
        metavar="EVENT",
        help=f"{', '.join(EVENTS[:-1])} or {EVENTS[-1]}; the agent's JSON is read from stdin",
    )
    parser.add_argument(
        "--agent", choices=AGENTS, default="claude", help="whose hook it is (default: claude)"
    )
    parser.set_defaults(run=_run_hook)


def _run_hook(arguments: Namespace) -> int:
    run_hook(str(Home(arguments.home).path), arguments.event, arguments.agent)
    return 0
