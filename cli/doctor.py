"""`rowen doctor`."""

from argparse import ArgumentParser, Namespace

from rowen.cli.options import add_json
from rowen.cli.output import say, say_json
from rowen.home import Home


def add_doctor(parser: ArgumentParser) -> None:
    add_json(parser)
    parser.set_defaults(run=_run_doctor)


def _run_doctor(arguments: Namespace) -> int:
    from rowen.tasks.doctor import examine

    checks = examine(Home(arguments.home))
    if arguments.json:
        say_json(checks)
    else:
        for check in checks:
            say(f"{check.level:<8} {check.area:<12} {check.message}")
    return int(any(check.level == "problem" for check in checks))
