"""`rowen sql`."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from rowen.cli.options import add_json
from rowen.cli.output import say, say_json, say_table
from rowen.data import DATA
from rowen.errors import UsageError
from rowen.home import Home

Table = tuple[Sequence[str], Sequence[Sequence[object]]]


def add_sql(parser: ArgumentParser) -> None:
    parser.add_argument(
        "query", metavar="QUERY", nargs="?", help="one SELECT; docs/sql.md has the names"
    )
    parser.add_argument("--example", metavar="NAME", help="run one of the example queries")
    parser.add_argument("--examples", action="store_true", help="list the example queries")
    parser.add_argument(
        "--format",
        choices=("table", "json", "csv"),
        default="table",
        type=str.lower,
        help="how to print the rows (default: table)",
    )
    add_json(parser)
    parser.set_defaults(run=_run_sql)


def _run_sql(arguments: Namespace) -> int:
    if sum(map(bool, (arguments.query, arguments.example, arguments.examples))) != 1:
        raise UsageError("Give a QUERY, or --example NAME. --examples lists the names.")
    names, rows = _listed_examples() if arguments.examples else answer(arguments)
    if arguments.json or arguments.format == "json":
        keys = _distinct(names)
        say_json([dict(zip(keys, map(_finite, row), strict=True)) for row in rows])
    elif arguments.format == "csv":
        from rowen.text.spreadsheet import as_csv

        say(as_csv(names, rows).removesuffix("\n"))
    else:
        say_table(names, rows)
    return 0


def answer(arguments: Namespace) -> Table:
    from rowen.register.rows import run_read_only
    from rowen.register.store import Register

    query = arguments.query or examples().get(arguments.example.lower())
    if not query:
        raise UsageError(f"No example is called {arguments.example!r}: {', '.join(examples())}.")
    with Register(Home(arguments.home)).read() as db:
        return run_read_only(db, query)


def examples() -> dict[str, str]:
    """Each query by its name. Its first line is a comment with the question that it answers."""
    paths = sorted((DATA / "queries").glob("*.sql"))
    return {path.stem: path.read_text(encoding="utf-8") for path in paths}


def _listed_examples() -> Table:
    rows = [(name, sql.splitlines()[0].removeprefix("-- ")) for name, sql in examples().items()]
    return ("name", "question"), rows


def _distinct(names: Sequence[str]) -> list[str]:
    """A join can give two columns one name, and a JSON object would keep only the last."""
    keys: list[str] = []
    for name in names:
        while name in keys:
            name += "_"
        keys.append(name)
    return keys


def _finite(value: object) -> object:
    """JSON has no way to write what a division by zero gives."""
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
