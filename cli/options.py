"""Flags that several commands share."""

from argparse import ArgumentParser


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_dry_run(parser: ArgumentParser, does: str = "show what would be done") -> None:
    parser.add_argument("--dry-run", action="store_true", help=f"{does}, and change nothing")


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model", metavar="SPEC", help="the model for both tiers, such as claude-cli:haiku"
    )
    parser.add_argument("--budget", metavar="USD", type=float, help="the most this run may spend")
