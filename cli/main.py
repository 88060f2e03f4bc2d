"""The `rowen` command. It imports only the module of the command that was named."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from rowen.errors import RowenError
from rowen.text import printable

# Under each heading of the help, a command's name: its module in this package, and what it does.
# The module's `add_<name>(parser)` adds the arguments and sets `run`, a function from the parsed
# arguments to the exit code.
GROUPS = {
    "start here": {
        "init": ("init", "learn from your sessions so far, and set Rowen up to go on"),
        "demo": ("demo", "watch Rowen learn from an invented sample"),
    },
    "every day": {
        "harvest": ("harvest", "learn from the sessions that are new"),
        "ui": ("ui", "review, browse and search in your browser"),
        "debrief": ("decisions", "review suggestions and findings, one key each"),
        "active": ("findings", "show what this folder's agent is told, and why"),
        "add": ("decisions", "give the agent a rule, in this project or everywhere"),
        "guard": ("guard", "check a rule at the call or the stop where it is broken"),
        "sync": ("sync", "share your promoted rules with the team, through the repository"),
        "audit": ("audit", "find the rules in CLAUDE.md and AGENTS.md that are not working"),
        "report": ("exchange", "write what was found, and what helped, as one HTML page"),
    },
    "look closer": {
        "search": ("search", "find what was said, run or learnt in past sessions"),
        "list": ("findings", "list findings"),
        "show": ("show", "show a finding, an event or a session, with what was said and done"),
        "sql": ("sql", "query the register, read-only"),
    },
    "decide on a finding": {
        "promote": ("decisions", "accept a finding: it is told first, and never rewritten"),
        "edit": ("decisions", "reword a finding, or change where it holds"),
        "close": ("decisions", "close a finding; it re-opens if it happens again"),
        "misfile": ("decisions", "dismiss a finding as noise; no evidence brings it back"),
        "reopen": ("decisions", "re-open a closed or misfiled finding"),
        "merge": ("decisions", "merge findings that have one cause"),
        "undo": ("decisions", "take back a decision"),
    },
    "upkeep": {
        "doctor": ("doctor", "check folders, models, the register and the schedule"),
        "serve": ("serve", "run the harvest on a schedule"),
        "join": ("join", "join projects that are one repository"),
        "forget": ("forget", "remove a session, a project or old history for good"),
        "import": ("exchange", "read findings from a Markdown register"),
        "export": ("exchange", "write findings as Markdown, JSON, CSV or Parquet"),
        "eval": ("evaluate", "score the detectors or a model against labels"),
        "mcp": ("mcp", "let an agent search the history and record your rules"),
        "hook": ("hook", "answer one of the agent's hooks"),
    },
    "optional": {
        "lessons": ("lessons", "turn fixes in git history into draft rules, in a pull request"),
        "learnings": ("learnings", "turn written notes into rules, if they pass a check"),
        "remember": ("remember", "turn a document, accepted findings or JSON into mem0 memories"),
        "evolve": ("evolve", "turn your corrections and feedback into rules for your skills"),
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}
HOME_HELP = "Rowen's home (default: ROWEN_HOME, else the user data folder)"
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    # The libraries make many objects that last. Looking among them for garbage, as they load
    # and again at exit, costs a harvest a second.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # Arrow's own allocator would keep 80 MB that a harvest has finished with.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Not every encoding has every character that a transcript does.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    words = sys.argv[1:] if argv is None else argv
    top = top_parser()
    try:
        chosen = top.parse_args(words)
        if not chosen.command:
            top.print_help(sys.stderr)
            return 2
        arguments = command_parser(chosen.command).parse_intermixed_args(
            chosen.arguments, argparse.Namespace(home=chosen.home)
        )
    except SystemExit:
        # To an agent, a hook's exit code 2 means "block this step".
        if next((word for word in words if word in COMMANDS), None) == "hook":
            return 0
        raise
    # Both signals unwind the stack, so that locks, drafts and child processes are cleaned up.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        code: int = arguments.run(arguments)
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (RowenError, OSError) as error:
        print(printable(f"rowen: {error}"), file=sys.stderr)
        return error.exit_code if isinstance(error, RowenError) else 1
    except KeyboardInterrupt:
        print("\nrowen: stopped. What was finished is saved.", file=sys.stderr)
        return INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, before)


def top_parser() -> argparse.ArgumentParser:
    listing = "\n\n".join(
        "\n".join([f"{heading}:", *(f"  {name:<10} {does}" for name, (_, does) in group.items())])
        for heading, group in GROUPS.items()
    )
    parser = argparse.ArgumentParser(
        prog="rowen",
        usage="rowen [--home DIR] COMMAND ...",
        description="Rowen learns what you keep telling your coding agent, and tells it for you.",
        epilog=f"{listing}\n\n`rowen COMMAND --help` says more.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--home", metavar="DIR", help=HOME_HELP)
    parser.add_argument("--version", action=Version, nargs=0, help="show the version and exit")
    parser.add_argument(
        "command", nargs="?", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS
    )
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def command_parser(name: str) -> argparse.ArgumentParser:
    module, summary = COMMANDS[name]
    description = f"{summary[0].upper()}{summary[1:]}."
    parser = argparse.ArgumentParser(prog=f"rowen {name}", description=description)
    getattr(import_module(f"rowen.cli.{module}"), f"add_{name}")(parser)
    parser.add_argument("--home", metavar="DIR", help=HOME_HELP)
    return parser


class Version(argparse.Action):
    """Looks the version up only when asked, which spares every other command the import."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"rowen {version('rowen')}")
        parser.exit()
