"""`rowen promote`, `close`, `misfile`, `reopen` and `merge`."""

from argparse import ArgumentParser, Namespace

from rowen.cli.options import add_json
from rowen.cli.output import say, say_json
from rowen.home import Home

ID_HELP = "a finding's id, or the start of it"


def add_promote(parser: ArgumentParser) -> None:
    add_decision(parser, "promote", needs_reason=False)


def add_close(parser: ArgumentParser) -> None:
    add_decision(parser, "close", needs_reason=True)


def add_misfile(parser: ArgumentParser) -> None:
    add_decision(parser, "misfile", needs_reason=True)


def add_reopen(parser: ArgumentParser) -> None:
    add_decision(parser, "reopen", needs_reason=False)


def add_merge(parser: ArgumentParser) -> None:
    parser.add_argument("ids", nargs="+", metavar="ID", help=ID_HELP)
    parser.add_argument("--into", metavar="ID", required=True, help="the finding that stays")
    add_reason(parser, is_required=False)
    add_json(parser)
    parser.set_defaults(run=_run_decision, decision="merge")


def add_decision(parser: ArgumentParser, decision: str, needs_reason: bool) -> None:
    parser.add_argument("id", metavar="ID", help=ID_HELP)
    add_reason(parser, needs_reason)
    add_json(parser)
    parser.set_defaults(run=_run_decision, decision=decision)


def add_reason(parser: ArgumentParser, is_required: bool) -> None:
    parser.add_argument(
        "--reason", metavar="TEXT", default="", required=is_required, help="why, for the history"
    )


def _run_decision(arguments: Namespace) -> int:
    from rowen.findings import decisions
    from rowen.findings.effects import describe_choice
    from rowen.register.queries import describe_finding
    from rowen.register.store import Register

    register = Register(Home(arguments.home))
    named = (arguments.ids, arguments.into) if arguments.decision == "merge" else (arguments.id,)
    decided = getattr(decisions, arguments.decision)(register, *named, arguments.reason)
    with register.read() as db:
        finding = describe_finding(db, decided.id)
    if arguments.json:
        say_json(finding)
        return 0
    if arguments.decision == "merge":
        say(f"Merged {', '.join(arguments.ids)} into {finding.id}, for good.")
    say(f"{finding.id} is {finding.status}, {finding.tier}: {finding.title}")
    if finding.selection_reason:
        say(describe_choice(finding))
    return 0
