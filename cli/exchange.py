"""`rowen import`, `rowen export` and `rowen report`."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rowen.cli.options import add_dry_run, add_json, chosen_project, project_to_show
from rowen.cli.output import say, say_json, warn
from rowen.errors import UsageError
from rowen.home import Home
from rowen.schemas.exchange import ImportSummary
from rowen.text import counted

FORMATS = ("markdown", "json", "csv", "parquet", "agents-md")


def add_import(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", type=Path, help="a Markdown register, a JSON export, or a repo"
    )
    parser.add_argument(
        "--project",
        metavar="DIR",
        help="the folder or name to file them under (default: the one that the file names, "
        "else the repo that holds the file, else here)",
    )
    add_dry_run(parser, "count what would be imported")
    add_json(parser)
    parser.set_defaults(run=_run_import)


def add_export(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=FORMATS,
        type=_format_named,
        help="(default: by the ending of --out, else markdown)",
    )
    parser.add_argument(
        "--json", dest="format", action="store_const", const="json", help="--format json"
    )
    parser.add_argument("--out", metavar="FILE", type=Path, help="(default: standard output)")
    parser.add_argument("--project", metavar="DIR", help="only this folder's or name's project")
    parser.add_argument(
        "--reviewed",
        action="store_true",
        help="only promoted findings, without quotes, for a team to commit and import",
    )
    parser.set_defaults(run=_run_export)


def _format_named(name: str) -> str:
    return "markdown" if name.lower() == "md" else name.lower()


def _run_import(arguments: Namespace) -> int:
    from rowen.exchange.importing import import_file

    project = chosen_project(arguments) if arguments.project else None
    path = arguments.file.expanduser()
    summary = import_file(Home(arguments.home), path, project, arguments.dry_run)
    for message in (*summary.unreadable, *summary.warnings):
        warn(message)
    if arguments.json:
        say_json(summary)
    else:
        say(_summary_line(summary))
    return 1 if summary.unreadable else 0


def _summary_line(summary: ImportSummary) -> str:
    figures = [
        counted(summary.added, "new finding"),
        f"{summary.updated:,} updated",
        f"{summary.unchanged:,} unchanged",
        f"{summary.merged:,} merged",
        counted(summary.occurrences_added, "new occurrence"),
        counted(summary.leak_drops, "leak drop"),
        counted(len(summary.unreadable), "unreadable block"),
    ]
    opening = "Dry run, nothing changed:" if summary.dry_run else "Imported"
    where = f" Project: {', '.join(summary.projects)}." if summary.projects else ""
    return f"{opening} {', '.join(figures)}.{where}"


def _run_export(arguments: Namespace) -> int:
    from rowen.files import write_atomically

    out: Path | None = arguments.out and arguments.out.expanduser()
    ending = _format_named(out.suffix[1:]) if out else None
    arguments.format = arguments.format or (ending if ending in FORMATS else "markdown")
    if out and out.is_dir():
        raise UsageError(f"--out {out} is a folder. Name a file.")
    if arguments.format == "parquet" and not out and sys.stdout.isatty():
        raise UsageError("Parquet is not text. Name a file with --out.")
    content = _export_content(arguments)
    if out:
        write_atomically(out, content)
        warn(f"Wrote {out}, as {arguments.format}.")
    else:
        sys.stdout.buffer.write(content)
    return 0


def _export_content(arguments: Namespace) -> bytes:
    home = Home(arguments.home)
    if arguments.format == "agents-md":
        from rowen.feed.text import agents_md

        if arguments.reviewed or arguments.out:
            raise UsageError(
                "--format agents-md prints the active issues, to paste into a file that has more "
                "in it. It takes neither --reviewed nor --out."
            )
        arguments.project = arguments.project or "."
        folder = os.path.abspath(os.path.expanduser(arguments.project))
        checkout = folder if os.path.isdir(folder) else ""
        if not (text := agents_md(home, chosen_project(arguments), checkout)):
            warn("This project has no active issues. `rowen active` says why.")
        return text.encode()

    from rowen.exchange.exporting import findings_to_export, render_export

    payloads = findings_to_export(home, project_to_show(arguments), arguments.reviewed)
    projects = {one.get("rowen", {}).get("project") for one in payloads}
    if not payloads:
        warn("No finding is promoted yet." if arguments.reviewed else "There are no findings.")
    elif arguments.reviewed and len(projects) > 1:
        warn(f"This holds the findings of {len(projects)} projects. --project picks one.")
    return render_export(payloads, arguments.format)


def add_report(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", metavar="FILE", type=Path, help="(default: report.html in Rowen's home)"
    )
    parser.add_argument("--project", metavar="DIR", help="only this folder's or name's project")
    add_json(parser)
    parser.set_defaults(run=_run_report)


def _run_report(arguments: Namespace) -> int:
    from rowen.files import write_atomically
    from rowen.web.report import render_report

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
