"""Prints the command reference, from the parsers themselves."""

import argparse

from rowen.cli.main import COMMANDS, HOME_HELP, command_parser

OPENING = f"""# Commands

<!-- Written by `make docs`. -->

Exit 0 is success, 1 is failed or partly failed, and 2 is wrong usage. Results go to stdout, and
progress and warnings to stderr. Every command takes `--home DIR`: {HOME_HELP}.
"""


def spelling(action):
    value = action.metavar or ("|".join(action.choices) if action.choices else action.dest.upper())
    if action.option_strings:
        return ", ".join(action.option_strings) + ("" if action.nargs == 0 else f" {value}")
    return {"?": "[{}]", "*": "[{}...]", "+": "{}..."}.get(action.nargs, "{}").format(value)


def meaning(action):
    is_required = action.required and action.option_strings
    return (action.help or "") % vars(action) + (" (required)" if is_required else "")


def section(name):
    parser = command_parser(name)
    rows = [
        (f"`{spelling(action)}`", meaning(action))
        for action in parser._actions
        if action.dest not in ("help", "home") and action.help != argparse.SUPPRESS
    ]
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    table = ["| Argument | Meaning |", "|---|---|", *lines]
    return "\n".join([f"## rowen {name}", "", parser.description, "", *table, ""])


def reference():
    return "\n".join([OPENING, *map(section, COMMANDS)])


if __name__ == "__main__":
    print(reference(), end="")
