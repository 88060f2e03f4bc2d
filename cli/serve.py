"""`rowen serve`."""

import sys
from argparse import ArgumentParser, Namespace
from datetime import datetime

from rowen.cli.harvest import add_harvesting, report_problems, summary_line
from rowen.cli.output import say
from rowen.errors import UsageError
from rowen.home import Home
from rowen.schemas.harvest import Options, Summary

HARVEST_OPTIONS = ("paths", "project", "model", "budget", "managed", "dask")
SERVE_OPTIONS = ("every", "cron", "lessons", "api_url", "port")


def add_serve(parser: ArgumentParser) -> None:
    add_harvesting(parser)
    when = parser.add_mutually_exclusive_group()
    when.add_argument("--every", metavar="AGE", help="now, and then this often (default: 4h)")
    when.add_argument("--cron", metavar="LINE", help="at these local times: '0 9,17 * * 1-5'")
    parser.add_argument(
        "--lessons", metavar="DIR", help="also draft this repository's lessons, each Monday"
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--api-url", metavar="URL", help="use this Prefect server (default: start one on loopback)"
    )
    where.add_argument(
        "--port", type=int, default=0, help="the port of the server it starts (default: a free one)"
    )
    parser.add_argument(
        "--backfill",
        metavar="WHEN",
        help="have the running `rowen serve` extract again from a date, an ISO time or an age",
    )
    parser.set_defaults(run=_run_serve)


def _run_serve(arguments: Namespace) -> int:
    if arguments.backfill is not None:
        return _run_backfill(arguments)
    from rowen.home.schedule import every, on_cron

    schedule = every(arguments.every or "4h") if arguments.cron is None else on_cron(arguments.cron)
    if arguments.api_url and not arguments.api_url.lower().startswith(("http://", "https://")):
        raise UsageError("--api-url must be an address such as http://127.0.0.1:4200/api.")
    from rowen.flows.deployments import serve

    chosen = {name: getattr(arguments, name) for name in HARVEST_OPTIONS}
    serve(
        Options(**chosen, home=arguments.home),
        schedule,
        describe=describe,
        announce=_announce,
        lessons_repo=arguments.lessons,
        api_url=arguments.api_url,
        port=arguments.port,
    )
    return 0


def _run_backfill(arguments: Namespace) -> int:
    if any(getattr(arguments, name) for name in (*HARVEST_OPTIONS, *SERVE_OPTIONS)):
        raise UsageError(
            "--backfill uses the running `rowen serve`'s options, and takes no others."
        )
    from rowen.flows.deployments import backfill

    name = backfill(Home(arguments.home), arguments.backfill)
    say(f"Queued the backfill as {name}. `rowen serve` will report how it went.")
    return 0


def describe(summary: Summary) -> str:
    report_problems(summary)
    return summary_line(summary)


def _announce(line: str) -> None:
    say(f"{datetime.now():%Y-%m-%d %H:%M:%S} {line}")
    sys.stdout.flush()
