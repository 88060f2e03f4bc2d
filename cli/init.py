"""`rowen init`."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Mapping
from pathlib import Path

from rowen.agents.claude.settings import END, START, user_settings
from rowen.cli.options import add_dry_run, add_json
from rowen.cli.output import say, say_json, warn
from rowen.dialogue import Terminal, approves
from rowen.errors import UsageError
from rowen.feed.setup import Change, hooks_change, models_change, suggested_models
from rowen.home import Home
from rowen.home.settings import check_spec

WITHOUT_A_TERMINAL = "Nothing was changed. Add --yes to go ahead without being asked."


def add_init(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="SPEC", help="the model for both tiers, or none")
    parser.add_argument(
        "--session-end",
        action=BooleanOptionalAction,
        help="also harvest in the background whenever a session ends",
    )
    parser.add_argument("--no-hooks", action="store_true", help="only set the model")
    parser.add_argument(
        "--settings", metavar="FILE", help="Claude Code's settings (default: the user's)"
    )
    parser.add_argument("--undo", action="store_true", help="remove Rowen's hooks")
    parser.add_argument("-y", "--yes", action="store_true", help="ask nothing")
    add_dry_run(parser, "show the changes")
    add_json(parser)
    parser.set_defaults(run=_run_init)


def _run_init(arguments: Namespace) -> int:
    if arguments.undo and (arguments.model or arguments.session_end or arguments.no_hooks):
        raise UsageError("--undo only removes the hooks: run it by itself.")
    home = Home(arguments.home)
    changes = _planned(home, arguments)
    diffs = {str(change.path): diff for change in changes if (diff := change.diff())}
    if diffs:
        (warn if arguments.json else say)("\n\n".join(diffs.values()) + "\n")
    is_applied = bool(diffs) and not arguments.dry_run
    if is_applied and not arguments.yes:
        is_applied = approves(Terminal(WITHOUT_A_TERMINAL), "Make these changes?")
    if is_applied:
        if not arguments.undo:
            home.create()
        for change in changes:
            change.apply()
    if arguments.json:
        say_json({"applied": is_applied, "changes": diffs})
    elif not is_applied:
        say("Nothing was changed." if diffs else "There is nothing to change.")
    elif arguments.undo:
        say(f"Rowen's hooks are removed. Its settings and its register are still in {home.path}.")
    else:
        say("Done. Run `rowen harvest`; `rowen active` then shows what the agent will be told.")
    return 0


def _planned(home: Home, arguments: Namespace) -> list[Change]:
    settings = Path(arguments.settings).expanduser() if arguments.settings else user_settings()
    if arguments.undo:
        return [hooks_change(home, settings, {END: False, START: False})]
    changes = []
    if specs := _chosen_models(home, arguments):
        changes.append(models_change(home, specs))
    if not arguments.no_hooks:
        changes.append(hooks_change(home, settings, {START: True, END: arguments.session_end}))
    return changes


def _chosen_models(home: Home, arguments: Namespace) -> Mapping[str, str]:
    """A model costs money, so a suggestion is taken only if a person says yes to it."""
    if arguments.model:
        return dict.fromkeys(("fast", "strong"), check_spec(arguments.model))
    if not (suggested := suggested_models(home)):
        return {}
    offer = (
        f"Claude Code is installed, so {suggested['fast']} could read your transcripts and "
        f"{suggested['strong']} sort what it finds, on your account and within a cap for each run."
    )
    if arguments.yes or arguments.dry_run or not sys.stdin.isatty():
        warn(f"No model is set. {offer} Name one with --model, or run `rowen init` at a terminal.")
        return {}
    return suggested if approves(Terminal(WITHOUT_A_TERMINAL), f"{offer}\nUse them?") else {}
