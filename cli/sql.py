"""`rowen sql`."""

from argparse import ArgumentParser, Namespace

from rowen.cli.options import add_json
from rowen.cli.output import say, say_json, say_table
from rowen.home import Home


def add_sql(parser: ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help="one SELECT; docs/sql.md has the names")
    parser.add_argument(
        "--format", choices=("table", "json", "csv"), default="table", type=str.lower
    )
    add_json(parser)
    parser.set_defaults(run=run_sql)


def run_sql(arguments: Namespace) -> int:
    from rowen.register.queries import run_read_only
    from rowen.register.store import Register

    with Register(Home(arguments.home)).read() as db:
        names, rows = run_read_only(db, arguments.query)
    if arguments.json or arguments.format == "json":
        say_json([dict(zip(names, row, strict=True)) for row in rows])
    elif arguments.format == "csv":
        from rowen.spreadsheet import as_csv

        say(as_csv(names, rows).removesuffix("\n"))
    else:
        say_table(names, rows)
    return 0
