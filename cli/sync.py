"""`rowen sync`."""

import os
from argparse import ArgumentParser, Namespace

from rowen.cli.options import project_named
from rowen.cli.output import say, warn
from rowen.errors import RowenError, UsageError
from rowen.home import Home
from rowen.text import counted


def add_sync(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--project", metavar="DIR", default=".", help="a folder of the repository (default: here)"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--yes", action="store_true", help="write without asking")
    mode.add_argument(
        "--check", action="store_true", help="write nothing, and exit 1 if anything is out of step"
    )
    parser.add_argument(
        "--retract",
        metavar="ID",
        action="append",
        default=[],
        help="take back a rule or a guard, for the whole team",
    )
    parser.add_argument("--reason", metavar="TEXT", default="", help="why it is retracted")
    parser.set_defaults(run=_run_sync)


def _run_sync(arguments: Namespace) -> int:
    from rowen.dialogue import Terminal, approves
    from rowen.exchange.syncing import Sync
    from rowen.files.edits import diff
    from rowen.team import RULES_FILE, root_of
    from rowen.team.rules import standing

    if not os.path.isdir(os.path.expanduser(arguments.project)):
        raise UsageError(f"There is no folder {arguments.project}.")
    if arguments.reason and not arguments.retract:
        raise UsageError("--reason goes with --retract ID.")
    home, root = Home(arguments.home), root_of(arguments.project)
    project = project_named(os.path.abspath(os.path.expanduser(arguments.project)), home)
    sync = Sync(home, root, project, arguments.retract, arguments.reason)
    names = [one.path.relative_to(root).as_posix() for one in sync.changes]
    for name, change in zip(names, sync.changes, strict=True):
        say(diff(change.before.text, change.after, name) + "\n")
    for note in sync.notes:
        warn(note)
    listed, said = " and ".join(names), len(sync.notes)
    if names and arguments.check:
        warn(f"rowen: out of step: {listed}. Run `rowen sync`.")
        return 1
    if names and not arguments.yes:
        person = Terminal("Nothing was written. `rowen sync --yes` writes it.")
        if not approves(person, f"Write {listed}?"):
            say("Nothing was written.")
            return 0
    if not (sync.entries or names):
        say("There is no rule to share. `rowen add TEXT` or `rowen promote ID` makes one.")
        return 0
    if not arguments.check:
        sync.apply()
    for note in sync.notes[said:]:
        warn(note)
    has = " and ".join(counted(len(standing(sync.entries, k)), k) for k in ("rule", "guard"))
    lead = f"Wrote {listed}, for you to commit." if names else "All is in step."
    say(f"{lead} {RULES_FILE} has {has}.")
    return 0


def take_in_team_guards(home: Home, folder: str) -> list[str]:
    """Bring the register up to date with a checkout's guards. A bad file stops no other command."""
    from rowen.feed.team import has_team_file
    from rowen.team import root_of

    folder = os.path.abspath(os.path.expanduser(folder))
    if not (os.path.isdir(folder) and has_team_file(folder)):
        return []
    from rowen.findings.team_guards import take_in_guards
    from rowen.register.store import Register

    try:
        return take_in_guards(Register(home), project_named(folder, home), root_of(folder))
    except RowenError as error:
        return [f"rowen: {error}"]
