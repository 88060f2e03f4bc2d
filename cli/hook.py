"""`rowen hook`."""

import sys
from argparse import ArgumentParser, Namespace

from rowen.agents.claude.hook import Session, start_answer
from rowen.cli.output import warn
from rowen.home import Home


def add_hook(parser: ArgumentParser) -> None:
    parser.add_argument(
        "event",
        choices=ANSWERS,
        metavar="EVENT",
        help="session-start or session-end; the agent's JSON is read from stdin",
    )
    parser.add_argument("--agent", choices=("claude", "codex", "gemini", "copilot"))
    parser.set_defaults(run=_run_hook)


def _run_hook(arguments: Namespace) -> int:
    try:
        session = Session(b"" if sys.stdin.isatty() else sys.stdin.buffer.read())
        ANSWERS[arguments.event](Home(arguments.home), session)
    except Exception as error:  # Whatever is wrong with Rowen, the agent's session goes on.
        warn(f"rowen: the {arguments.event} hook did nothing. {type(error).__name__}: {error}")
    return 0


def _answer_start(home: Home, session: Session) -> None:
    from rowen.feed.start import context_for

    if context := context_for(home, session):
        print(start_answer(context))


def _answer_end(home: Home, session: Session) -> None:
    from rowen.feed.end import harvest_in_background
    from rowen.harness.workspace import is_managed

    # The goal harness harvests its own sessions.
    if not any(is_managed(session.id, folder) for folder in (session.cwd, session.first_directory)):
        harvest_in_background(home, session.transcript)


ANSWERS = {"session-start": _answer_start, "session-end": _answer_end}
