"""`rowen debrief`."""

from argparse import ArgumentParser, Namespace

from rowen.cli.options import project_to_show
from rowen.cli.output import say, say_json
from rowen.home import Home
from rowen.text import counted

WITHOUT_A_TERMINAL = (
    "`rowen debrief --json` prints what is to be reviewed, and `rowen promote`, `close`, "
    "`misfile`, `reopen` and `merge` make one decision each."
)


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
