"""`rowen join`."""

from argparse import ArgumentParser, Namespace

from rowen.cli.options import project_named
from rowen.cli.output import say
from rowen.home import Home
from rowen.text import counted


def add_join(parser: ArgumentParser) -> None:
    parser.add_argument("kept", metavar="PROJECT", help="a folder or a project; its name is kept")
    parser.add_argument("others", nargs="+", metavar="OTHER", help="those that become part of it")
    parser.set_defaults(run=_run_join)


def _run_join(arguments: Namespace) -> int:
    from rowen.findings.joining import join_projects
    from rowen.register.sessions import load_places
    from rowen.register.store import Register

    home = Home(arguments.home)
    register = Register(home)
    with register.read() as db:
        known = {place.project for place in load_places(db)}
    names = (arguments.kept, *arguments.others)
    projects = list(dict.fromkeys(n if n in known else project_named(n, home) for n in names))
    if len(projects) == 1 and projects[0] in known:
        say(f"These are one project already: {projects[0]}.")
        return 0
    join_projects(register, projects)
    say(
        f"Joined {counted(len(projects), 'project')} as {projects[0]}. "
        f"To part them, remove that alias from {home.config}."
    )
    return 0
