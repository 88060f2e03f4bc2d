"""`rowen guard`."""

import os
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rowen.cli.guard_draft import run_draft
from rowen.cli.options import add_json, add_model, chosen_project, project_named, project_to_show
from rowen.cli.output import fields, say, say_json, say_table, warn
from rowen.cli.sync import take_in_team_guards
from rowen.errors import RowenError, UsageError
from rowen.home import Home
from rowen.text import counted

TYPE_CHECKING = False  # Importing `typing` would slow every command.
if TYPE_CHECKING:
    from rowen.guards.language import Guard
    from rowen.register.store import Register
    from rowen.schemas.guards import StoredGuard


def add_guard(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=ACTIONS,
        type=str.lower,
        metavar="ACTION",
        help="; ".join(f"`{usage}` {does}" for usage, does, _ in ACTIONS.values()),
    )
    parser.add_argument(
        "words", nargs="*", metavar="WHAT", help="the file, the id, or the command in quotes"
    )
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--project", metavar="DIR", help="a folder or a project's name")
    place.add_argument("--everywhere", action="store_true", help="a guard for every project")
    parser.add_argument(
        "--finding", metavar="ID", help="for add and test: the finding that the guards check"
    )
    add_model(parser)
    add_json(parser)
    parser.set_defaults(run=_run_guard)


def _run_guard(arguments: Namespace) -> int:
    from rowen.register.store import Register

    usage, _, run = ACTIONS[arguments.action]
    wanted, given = usage.split()[1:], len(arguments.words)
    is_missing = bool(wanted) and not given and not wanted[0].startswith("[")
    if is_missing or (given > len(wanted) and arguments.action != "explain"):
        raise UsageError(f"Write it as `rowen guard {usage}`.")
    if arguments.project is not None and not arguments.project.strip():
        raise UsageError("--project needs a folder or a project's name.")
    if arguments.everywhere:
        arguments.project = "everywhere"
    register = Register(Home(arguments.home))
    for note in take_in_team_guards(register.home, arguments.project or "."):
        warn(note)
    return run(arguments, register) or 0


def _project(arguments: Namespace) -> str:
    """The chosen project, else this folder's."""
    from rowen.schemas.findings import EVERYWHERE

    if arguments.everywhere:
        return EVERYWHERE
    if not arguments.project:
        return project_named(".", Home(arguments.home))
    is_folder = os.path.isdir(os.path.expanduser(arguments.project))
    return (None if is_folder else project_to_show(arguments)) or chosen_project(arguments)


def _named_guard(arguments: Namespace, register: "Register") -> "StoredGuard":
    from rowen.findings.guards import guard_named

    project = _project(arguments)
    with register.read() as db:
        return guard_named(db, arguments.words[0], project if arguments.project else None, project)


def _read_file(name: str) -> "list[Guard]":
    from rowen.files import read_text
    from rowen.guards.language import BadGuard, read_guards

    path = Path(name).expanduser()
    if not path.exists():
        raise RowenError(f"There is no file {name}.")
    try:
        return read_guards(read_text(path))
    except BadGuard as error:
        raise BadGuard(f"{name}: {error}") from None


def _where(project: str) -> str:
    from rowen.schemas.findings import EVERYWHERE

    return "everywhere" if project == EVERYWHERE else f"in {project}"


def _test(arguments: Namespace, register: "Register") -> None:
    from rowen.findings.backtest import backtest, describe_backtest, describe_example
    from rowen.findings.guards import finding_of
    from rowen.guards.language import read_guards

    [name] = arguments.words
    if os.path.isfile(os.path.expanduser(name)) or "/" in name or name.lower().endswith(".toml"):
        guards, project, own_finding = _read_file(name), _project(arguments), None
    else:
        stored = _named_guard(arguments, register)
        guards, own_finding = read_guards(stored.definition), stored.finding_id
        project = _project(arguments) if arguments.project else stored.project
    with register.read() as db:
        named = arguments.finding or own_finding
        findings = {guard.id: finding_of(db, project, guard, named) for guard in guards}
        results = backtest(db, project, guards, findings)
    if arguments.json:
        say_json(results)
        return
    say(f"Replayed {counted(results[0].sessions, 'session')} {_where(project)}.")
    for guard, result in zip(guards, results, strict=True):
        say(f"\n{guard.id}: {guard.say}")
        lines = [f"It checks the finding {result.finding_id}."] if result.finding_id else []
        lines += describe_backtest(result)
        for example in result.examples:
            lines += ["", *describe_example(example)]
        for line in lines:
            say(f"  {line}".rstrip())
    if results[0].sessions and not any(findings.values()):
        say("\nTo count the repeats that a guard catches, name its finding with --finding ID.")


def _add(arguments: Namespace, register: "Register") -> None:
    from rowen.findings.guards import add_guards

    guards = _read_file(arguments.words[0])
    added = add_guards(register, _project(arguments), guards, arguments.finding)
    if arguments.json:
        say_json([fields(one.guard) | {"change": one.change} for one in added])
        return
    for one in added:
        guard = one.guard
        checks = f", for the finding {guard.finding_id}" if guard.finding_id else ""
        did = "Kept" if one.change == "unchanged" else one.change.capitalize()
        say(f"{did} {guard.id} {_where(guard.project)}{checks}. It is {_state(guard)}.")
    if off := [one.guard.id for one in added if not one.guard.turned_on_at]:
        name = off[0] if len(off) == 1 else "ID"
        say(f"Next: read `rowen guard test {name}`, then run `rowen guard on {name}`.")


def _state(guard: "StoredGuard") -> str:
    if guard.suspended_because:
        return f"off, since {guard.suspended_because}"
    return "on" if guard.enabled else "off"


def _switch(arguments: Namespace, register: "Register") -> None:
    from rowen.cli.news import has_hook
    from rowen.findings.guards import remove_guard, turn_off, turn_on

    project = (
        _project(arguments) if arguments.project else _named_guard(arguments, register).project
    )
    change = {"on": turn_on, "off": turn_off, "remove": remove_guard}[arguments.action]
    guard = change(register, arguments.words[0], project)
    if arguments.json:
        say_json(guard)
    else:
        state = "removed" if change is remove_guard else _state(guard)
        say(f"{guard.id} is {state} {_where(guard.project)}.")
    if change is turn_on and not has_hook(register.home):
        warn("No agent has Rowen's hooks yet, so it cannot fire. Run `rowen init`.")


def _list(arguments: Namespace, register: "Register") -> None:
    from rowen.findings.effects import project_name
    from rowen.findings.guards import current_guards

    guards = current_guards(register, _project(arguments) if arguments.project else None)
    if arguments.json:
        say_json(guards)
        return
    if not guards:
        say("There are no guards. `rowen guard draft` proposes some from your findings.")
        return
    rows = [
        (
            guard.id,
            "on" if guard.enabled else "off",
            guard.moment,
            guard.firings,
            f"{guard.last_fired:%Y-%m-%d %H:%M} UTC" if guard.last_fired else "never",
            project_name(guard.project),
            guard.say,
        )
        for guard in guards
    ]
    say_table(("id", "state", "at", "fired", "last fired", "project", "says"), rows)
    for guard in guards:
        if guard.suspended_because:
            say(f"{guard.id} is {_state(guard)} ({guard.finding_id}).")


def _show(arguments: Namespace, register: "Register") -> None:
    guard = _named_guard(arguments, register)
    if arguments.json:
        say_json(guard)
    else:
        say(f"# It is {_state(guard)} {_where(guard.project)}.\n{guard.definition.rstrip()}")


def _explain(arguments: Namespace, register: "Register") -> None:
    from rowen.findings.guards import explain_command

    words, project = arguments.words, _project(arguments)
    command = words[0] if len(words) == 1 else shlex.join(words)
    folder = os.path.expanduser(arguments.project or ".")
    folder = os.path.realpath(folder if os.path.isdir(folder) else ".")
    verdicts = explain_command(register, project, folder, command)
    if arguments.json:
        say_json(verdicts)
        return
    if not verdicts:
        say(f"It would not be stopped: there is no guard {_where(project)}.")
        return
    live = [one for one in verdicts if one.enabled]
    if blocks := [one.id for one in live if one.action == "block"]:
        say(f"It would be stopped by {', '.join(blocks)}.")
    elif reminders := [one.id for one in live if one.action == "remind"]:
        say(f"It would run, with a reminder from {', '.join(reminders)}.")
    else:
        say("It would not be stopped.")
    for one in sorted(verdicts, key=lambda one: (not one.action, not one.enabled)):
        state = "" if one.enabled else " (off; if it were on)"
        say(f"  {one.id}{state}: {one.why}")
        if one.action:
            say(f"    It says: {one.say}")


# Each action's usage, what it does, and its function, which may return an exit code.
ACTIONS = {
    "draft": ("draft [ID]", "proposes guards for one finding, or for all that are told", run_draft),
    "test": ("test FILE_OR_ID", "replays your history through guards", _test),
    "add": ("add FILE", "adds a file's guards, turned off", _add),
    "on": ("on ID", "turns one on", _switch),
    "off": ("off ID", "turns it off", _switch),
    "remove": ("remove ID", "deletes it", _switch),
    "list": ("list", "shows when each last fired", _list),
    "show": ("show ID", "prints one as a file, to change and add again", _show),
    "explain": ("explain COMMAND", "says why a command would or would not be stopped", _explain),
}
