"""Flags that several commands share."""

import os
from argparse import ArgumentParser, Namespace

from rowen.cli.output import warn
from rowen.home import Home

MAX_PROJECTS_LISTED = 5


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_dry_run(parser: ArgumentParser, does: str = "show what would be done") -> None:
    parser.add_argument("--dry-run", action="store_true", help=f"{does}, and change nothing")


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model", metavar="SPEC", help="the model for both tiers, such as claude-cli:haiku"
    )
    parser.add_argument("--budget", metavar="USD", type=float, help="the most this run may spend")


def chosen_project(arguments: Namespace) -> str:
    """The project that `--project` means."""
    return project_named(arguments.project, Home(arguments.home))


def project_named(name: str, home: Home) -> str:
    """A folder's project, or the one with that name."""
    from rowen.home.settings import read_config
    from rowen.projects import aliased, find_project, identify_folder
    from rowen.projects.joins import load_joins
    from rowen.schemas.findings import EVERYWHERE

    config, joins = read_config(home).projects, load_joins(home)
    if name in config.aliases:
        return name
    if os.path.isdir(os.path.expanduser(name)):
        return find_project(name, config, joins)
    if name.lower() in ("everywhere", EVERYWHERE):
        return EVERYWHERE
    return aliased(name, identify_folder(name), config, joins)


def project_to_show(arguments: Namespace) -> str | None:
    """The chosen project, if any, with a warning if the register does not know it."""
    if not arguments.project:
        return None
    from rowen.register.queries import known_projects
    from rowen.register.store import Register

    project = chosen_project(arguments)
    with Register(Home(arguments.home)).read() as db:
        known = known_projects(db)
    if known and project not in known:
        word = os.path.basename(project).lower()
        alike = [name for name in known if word in name.lower()] or known
        listed = ", ".join(alike[:MAX_PROJECTS_LISTED])
        warn(f"The register has no project called {project}. Its projects include: {listed}.")
    return project
