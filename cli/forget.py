"""`rowen forget`."""

import sys
from argparse import ArgumentParser, Namespace

from rowen.cli.options import add_dry_run, add_json, chosen_project
from rowen.cli.output import say, say_json, warn
from rowen.errors import UsageError
from rowen.home import Home
from rowen.text import counted


def add_forget(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--session", metavar="ID", help="a session's id, or the start of it")
    what.add_argument("--project", metavar="DIR", help="a folder or a project's name")
    what.add_argument("--before", metavar="WHEN", help="a date, an ISO time or an age (90d)")
    parser.add_argument("--yes", action="store_true", help="do not ask, even at a terminal")
    add_dry_run(parser, "count what would go")
    add_json(parser)
    parser.set_defaults(run=_run_forget)


def _run_forget(arguments: Namespace) -> int:
    from rowen.clock import now, parse_moment
    from rowen.dialogue import Terminal, approves
    from rowen.findings.forget import forget, preview, session_named
    from rowen.register.forgetting import Target
    from rowen.register.store import Register

    register = Register(Home(arguments.home))
    if arguments.session is not None:
        target = Target(session_id=session_named(register, arguments.session))
    elif arguments.project is not None:
        target = Target(project=chosen_project(arguments))
    elif arguments.before.strip().lower().endswith("m"):
        raise UsageError(f"{arguments.before} could be minutes or months. Give days or a date.")
    else:
        target = Target(before=parse_moment(arguments.before))
    counts = preview(register, target)
    amount = (
        f"{counted(counts.sessions, 'session')}, {counted(counts.events, 'event')} and "
        f"{counted(counts.findings, 'finding')}"
    )
    if target.project:  # A folder may stand for a whole repository, or for several.
        amount += f" of the project {target.project}"
    if target.before:
        cut_off = f"{min(target.before, now()):%Y-%m-%d %H:%M}"
        warn(f"This takes everything before {cut_off} UTC, even what has not been harvested yet.")
    if not arguments.dry_run:
        should_ask = sys.stdin.isatty() and not arguments.yes
        if should_ask and not approves(Terminal("Pass --yes."), f"Forget {amount} for good?"):
            warn("Nothing was forgotten.")
            return 0
        counts = forget(register, target)
    if counts.sessions_sharing_entries and not target.before:
        others = ", ".join(counts.sessions_sharing_entries)
        warn(f"These sessions are part of the same conversation, and keep their entries: {others}.")
    outcome = f"{'Would forget' if arguments.dry_run else 'Forgot'} {amount}."
    if arguments.json:
        if target.project:
            warn(outcome)
        say_json(counts)
    else:
        say(outcome)
    return 0
