"""`rowen debrief`, the commands that make one decision each, and `rowen undo`."""

import os
from argparse import ArgumentParser, Namespace
from functools import partial

from rowen.cli.options import add_json, chosen_project, project_to_show
from rowen.cli.output import say, say_json, say_table
from rowen.errors import UsageError
from rowen.home import Home
from rowen.text import counted

WITHOUT_A_TERMINAL = (
    "`rowen debrief --json` prints what is to be reviewed, and `rowen promote`, `close`, "
    "`misfile`, `reopen`, `edit` and `merge` make one decision each."
)
ID_HELP = "a finding's id, or the start of it"
PARTS = ("conflicts", "suggestions", "findings", "wins", "corrections")


def add_debrief(parser: ArgumentParser) -> None:
    parser.add_argument("--project", metavar="DIR", help="only this folder's or name's project")
    parser.add_argument("--only", choices=PARTS, type=str.lower, help="only this part")
    parser.add_argument(
        "--all",
        action="store_true",
        help="also every suggestion, and promoted findings that have not happened since",
    )
    parser.add_argument(
        "--json", action="store_true", help="print what is to be reviewed, and ask nothing"
    )
    parser.set_defaults(run=_run_debrief)


def _run_debrief(arguments: Namespace) -> int:
    from rowen.cli.guard_draft import draft_for_debrief
    from rowen.debrief.agenda import add_offers, add_scenes, load_agenda
    from rowen.debrief.walk import Debrief
    from rowen.dialogue import Terminal
    from rowen.register.store import Register

    register = Register(Home(arguments.home))
    project = project_to_show(arguments)
    with register.read() as db:
        agenda = load_agenda(db, project, arguments.only, arguments.all)
        if arguments.json:
            add_scenes(db, agenda.topics)
            add_offers(db, agenda.findings)
    if arguments.json:
        say_json(agenda)
        return 0
    if agenda.topics or agenda.corrections:
        person = Terminal(WITHOUT_A_TERMINAL)
        draft_for_debrief(register, agenda)
        done = Debrief(register, person, agenda).run()
        figures = ", ".join(f"{number} {decision}" for decision, number in done.items())
        say(f"Debriefed: {figures or 'nothing changed'}.")
    else:
        say("Nothing to review.")
    left = {"promoted finding": agenda.reviewed, "more suggestion": agenda.more_suggestions}
    if amounts := " and ".join(counted(number, name) for name, number in left.items() if number):
        say(f"Left out: {amounts}. --all shows them too.")
    return 0


def add_add(parser: ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", help="the line that the agent is to be told")
    _add_place(parser, "a folder or a project's name (default: here)")
    parser.set_defaults(run=_run_add, project=".")


def add_edit(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help=ID_HELP)
    parser.add_argument("--text", metavar="TEXT", help="the line that the agent is to be told")
    parser.add_argument("--title", metavar="TEXT", help="its name in lists")
    _add_place(parser, "move it to this folder's or name's project")
    parser.set_defaults(run=_run_edit)


def _add_place(parser: ArgumentParser, project_help: str) -> None:
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--project", metavar="DIR", help=project_help)
    place.add_argument("--everywhere", action="store_true", help="it holds in every project")
    add_json(parser)


def _place(arguments: Namespace) -> str:
    from rowen.schemas.findings import EVERYWHERE

    if arguments.everywhere:
        return EVERYWHERE
    if not arguments.project.strip():
        raise UsageError("--project needs a folder or a project's name.")
    # A folder may be new to the register, but a name that it does not know may be a slip.
    is_folder = os.path.isdir(os.path.expanduser(arguments.project))
    return (None if is_folder else project_to_show(arguments)) or chosen_project(arguments)


def _run_add(arguments: Namespace) -> int:
    from rowen.findings import decisions
    from rowen.register.store import Register

    added = decisions.add(Register(Home(arguments.home)), _place(arguments), arguments.text)
    return _say_decided(arguments, added.id)


def _run_edit(arguments: Namespace) -> int:
    from rowen.findings import decisions
    from rowen.register.store import Register

    project = _place(arguments) if arguments.everywhere or arguments.project is not None else None
    if (arguments.text, arguments.title, project) == (None, None, None):
        raise UsageError("Say what to change: --text, --title, --project or --everywhere.")
    register = Register(Home(arguments.home))
    edited = decisions.edit(register, arguments.id, arguments.title, None, arguments.text, project)
    return _say_decided(arguments, edited.id)


def add_undo(parser: ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="the latest decision on this finding")
    parser.add_argument("--number", metavar="N", type=int, help="this decision of the list")
    parser.add_argument("--list", action="store_true", help="list the decisions, and undo none")
    add_json(parser)
    parser.set_defaults(run=_run_undo)


def _run_undo(arguments: Namespace) -> int:
    from rowen.findings.undoing import undo
    from rowen.register.store import Register
    from rowen.schemas.decisions import DecisionSummary

    if arguments.list:
        return _list_decisions(arguments)
    if arguments.id and arguments.number is None:
        _refuse_listed_number(arguments)
    undone = undo(Register(Home(arguments.home)), arguments.id, arguments.number)
    if arguments.json:
        say_json({name: getattr(undone, name) for name in DecisionSummary.__struct_fields__})
    else:
        what = ", ".join([undone.action, *undone.finding_ids])
        say(f"Undone ({what}): {undone.title}")
    return 0


def _refuse_listed_number(arguments: Namespace) -> None:
    """The list leads with numbers, and an unrelated finding's id may start with the same digits."""
    from rowen.register.decisions import list_decisions
    from rowen.register.store import Register

    word = arguments.id.strip()
    with Register(Home(arguments.home)).read() as db:
        if word in (str(one.number) for one in list_decisions(db)):
            raise UsageError(
                f"For decision {word} of the list, run `rowen undo --number {word}`. "
                "For a finding, give more of its id. Nothing was undone."
            )


def _list_decisions(arguments: Namespace) -> int:
    from rowen.register.decisions import list_decisions
    from rowen.register.store import Register

    with Register(Home(arguments.home)).read() as db:
        made = list_decisions(db)
    if arguments.json:
        say_json(made)
    elif made:
        rows = [
            (d.number, d.decided_at.date(), d.action, " ".join(d.finding_ids), d.title)
            for d in made
        ]
        say_table(("number", "day", "decision", "findings", "title"), rows)
    else:
        say("There is no decision to undo.")
    return 0


def add_merge(parser: ArgumentParser) -> None:
    parser.add_argument("ids", nargs="+", metavar="ID", help=ID_HELP)
    parser.add_argument("--into", metavar="ID", required=True, help="the finding that stays")
    add_reason(parser, is_required=False)
    add_json(parser)
    parser.set_defaults(run=_run_decision, decision="merge")


def add_decision(parser: ArgumentParser, decision: str, needs_reason: bool) -> None:
    parser.add_argument("id", metavar="ID", help=ID_HELP)
    add_reason(parser, needs_reason)
    add_json(parser)
    parser.set_defaults(run=_run_decision, decision=decision)


add_promote = partial(add_decision, decision="promote", needs_reason=False)
add_close = partial(add_decision, decision="close", needs_reason=True)
add_misfile = partial(add_decision, decision="misfile", needs_reason=True)
add_reopen = partial(add_decision, decision="reopen", needs_reason=False)


def add_reason(parser: ArgumentParser, is_required: bool) -> None:
    parser.add_argument(
        "--reason", metavar="TEXT", default="", required=is_required, help="why, for the history"
    )


def _run_decision(arguments: Namespace) -> int:
    from rowen.findings import decisions
    from rowen.register.store import Register

    register = Register(Home(arguments.home))
    named = (arguments.ids, arguments.into) if arguments.decision == "merge" else (arguments.id,)
    decided = getattr(decisions, arguments.decision)(register, *named, arguments.reason)
    if arguments.decision == "merge" and not arguments.json:
        say(f"Merged {', '.join(arguments.ids)} into {decided.id}. `rowen undo` takes that back.")
    return _say_decided(arguments, decided.id)


def _say_decided(arguments: Namespace, finding_id: str) -> int:
    from rowen.findings.effects import describe_choice, describe_conflict, project_name
    from rowen.register.queries import describe_finding, list_findings
    from rowen.register.store import Register

    with Register(Home(arguments.home)).read() as db:
        finding = describe_finding(db, finding_id)
        siblings = list_findings(db, "open", finding.project)
    if arguments.json:
        say_json(finding)
        return 0
    say(f"{finding.id} is {finding.status}, {finding.tier}: {finding.title}")
    say(f"Project: {project_name(finding.project)}")
    if finding.selection_reason:
        say(describe_choice(finding))
    if finding.conflict:
        say(describe_conflict(finding))
    for other in siblings:
        if other.reversed_by == finding.id:
            say(f"It reverses {other.id}, which is no longer told: {other.how_to_apply}")
    return 0
