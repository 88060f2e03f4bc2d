"""Flags that several commands share."""

import os
from argparse import ArgumentParser, Namespace

from rowen.home import Home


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
    """The project that `--project` means: a folder's, or the one with that name."""
    from rowen.projects import project_of
    from rowen.settings import read_config

    config = read_config(Home(arguments.home)).projects
    name: str = arguments.project
    is_folder = name not in config.aliases and os.path.isdir(os.path.expanduser(name))
    return project_of(name, config) if is_folder else name
