"""`rowen debrief`, and one decision each: `promote`, `close`, `misfile`, `reopen` and `merge`."""

from argparse import ArgumentParser, Namespace
from functools import partial

from rowen.cli.options import add_json, project_to_show
from rowen.cli.output import say, say_json
from rowen.home import Home
from rowen.text import counted

WITHOUT_A_TERMINAL = (
    "`rowen debrief --json` prints what is to be reviewed, and `rowen promote`, `close`, "
    "`misfile`, `reopen` and `merge` make one decision each."
)
ID_HELP = "a finding's id, or the start of it"


def add_debrief(parser: ArgumentParser) -> None:
    parser.add_argument("--project", metavar="DIR", help="only this folder's or name's project")
    parser.add_argument(
        "--only", choices=("findings", "wins", "corrections"), type=str.lower, help="only this part"
    )
    parser.add_argument(
        "--all", action="store_true", help="also promoted findings that have not happened since"
    )
    parser.add_argument(
        "--json", action="store_true", help="print what is to be reviewed, and ask nothing"
    )
    parser.set_defaults(run=_run_debrief)


def _run_debrief(arguments: Namespace) -> int:
    from rowen.debrief.agenda import load_agenda
    from rowen.debrief.walk import Debrief
    from rowen.dialogue import Terminal
    from rowen.register.store import Register

    register = Register(Home(arguments.home))
    project = project_to_show(arguments)
    with register.read() as db:
        agenda = load_agenda(db, project, arguments.only, arguments.all)
    if arguments.json:
        say_json(agenda)
        return 0
    if agenda.findings or agenda.wins or agenda.corrections:
        done = Debrief(register, Terminal(WITHOUT_A_TERMINAL), agenda).run()
        figures = ", ".join(f"{number} {decision}" for decision, number in done.items())
        say(f"Debriefed: {figures or 'nothing changed'}.")
    else:
        say("Nothing to review.")
    if agenda.reviewed:
        say(f"Left out: {counted(agenda.reviewed, 'promoted finding')}. --all shows them too.")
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
    from rowen.findings.effects import describe_choice
    from rowen.register.queries import describe_finding
    from rowen.register.store import Register

    register = Register(Home(arguments.home))
    named = (arguments.ids, arguments.into) if arguments.decision == "merge" else (arguments.id,)
    decided = getattr(decisions, arguments.decision)(register, *named, arguments.reason)
    with register.read() as db:
        finding = describe_finding(db, decided.id)
    if arguments.json:
        say_json(finding)
        return 0
    if arguments.decision == "merge":
        say(f"Merged {', '.join(arguments.ids)} into {finding.id}, for good.")
    say(f"{finding.id} is {finding.status}, {finding.tier}: {finding.title}")
    if finding.selection_reason:
        say(describe_choice(finding))
    return 0
