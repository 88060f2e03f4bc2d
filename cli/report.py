"""`rowen report`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from rowen.cli.options import add_json, chosen_project
from rowen.cli.output import say, say_json
from rowen.errors import UsageError
from rowen.home import Home


def add_report(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", metavar="FILE", type=Path, help="(default: report.html in Rowen's home)"
    )
    parser.add_argument("--project", metavar="DIR", help="only this folder's or name's project")
    add_json(parser)
    parser.set_defaults(run=_run_report)


def _run_report(arguments: Namespace) -> int:
    from rowen.files import write_atomically
    from rowen.web.page import render_report

    home = Home(arguments.home)
    out = arguments.out.expanduser().absolute() if arguments.out else home.report
    if out.is_dir():
        raise UsageError(f"--out {out} is a folder. Name a file.")
    write_atomically(out, render_report(home, arguments.project and chosen_project(arguments)))
    if arguments.json:
        say_json({"path": str(out)})
    else:
        say(f"Wrote {out.as_uri()}")
    return 0
