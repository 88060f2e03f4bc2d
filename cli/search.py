"""`rowen search`."""

import os
import sys
from argparse import ArgumentParser, Namespace

from rowen.cli.options import add_json, chosen_project, project_to_show
from rowen.cli.output import fields, say, say_json
from rowen.home import Home
from rowen.schemas.recall import Hit
from rowen.text import clip_middle, one_line, printable

LABELS = {
    "prompt": "you",
    "reply": "agent",
    "blocked_question": "agent",
    "notice": "plan",
    "tool_call": "call",
    "tool_error": "error",
}
WORKED_CHARACTERS = 400
BOLD, PLAIN = "\x1b[1m", "\x1b[0m"


def add_search(parser: ArgumentParser) -> None:
    parser.add_argument(
        "query", metavar="QUERY", nargs="+", help='words, a "phrase" or an error; - reads stdin'
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--project", metavar="DIR", default=".", help="a folder or a project's name (default: here)"
    )
    where.add_argument("--all-projects", action="store_true", help="search every project")
    parser.add_argument("--limit", metavar="N", type=int, default=10, help="(default: 10 hits)")
    add_json(parser)
    parser.set_defaults(run=_run_search)


def _run_search(arguments: Namespace) -> int:
    from rowen.recall.search import search
    from rowen.register.store import Register

    home, query = Home(arguments.home), " ".join(arguments.query)
    if query == "-":
        from rowen.files import decode

        query = decode(sys.stdin.buffer.read(), "The query")
    project = None if arguments.all_projects else chosen_project(arguments)
    hits = search(Register(home), query, project, arguments.limit)
    if project and not hits:
        project_to_show(arguments)
    if arguments.json:
        say_json([{k: v for k, v in fields(hit).items() if v is not None} for hit in hits])
    elif hits:
        for hit in hits:
            _say_hit(hit, names_project=not project)
        say("`rowen show ID` gives the conversation round a hit.")
    elif not home.register.exists():
        say(f"The register in {home.path} is empty. Run `rowen harvest`, or try `rowen demo`.")
    else:
        say(f"Nothing found in {project}. Try --all-projects." if project else "Nothing found.")
    return 0


def _say_hit(hit: Hit, names_project: bool) -> None:
    day = f"{hit.occurred_at:%Y-%m-%d}" if hit.occurred_at else ""
    heading = f"{day}  {LABELS.get(hit.kind, hit.kind):<7}  {hit.event_id or hit.finding_id}"
    say(f"{heading}  {hit.project}" if names_project else heading)
    bold, plain = (BOLD, PLAIN) if sys.stdout.isatty() and not os.getenv("NO_COLOR") else ("", "")
    line, done = "", 0
    for start, end in hit.marks:
        line += printable(hit.text[done:start]) + bold + printable(hit.text[start:end]) + plain
        done = end
    print(f"  {line}{printable(hit.text[done:])}")
    if hit.worked:
        say(f"  Then worked: {clip_middle(one_line(hit.worked.text), WORKED_CHARACTERS)}")
    say()
