"""`rowen audit`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from rowen.cli.options import add_json, chosen_project
from rowen.cli.output import say, say_json
from rowen.errors import UsageError
from rowen.home import Home
from rowen.text import clip, counted

RULE_CHARACTERS = 300
EVIDENCE_SHOWN = 3


def add_audit(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--project", metavar="DIR", default=".", help="a folder or a project's name (default: here)"
    )
    add_json(parser)
    parser.set_defaults(run=_run_audit)


def _run_audit(arguments: Namespace) -> int:
    from rowen.audit import audit
    from rowen.register.store import Register

    folder, register = Path(arguments.project).expanduser(), Register(Home(arguments.home))
    result = audit(register, chosen_project(arguments), folder if folder.is_dir() else None)
    if not result.folder:
        raise UsageError(
            f"{arguments.project} is neither a folder nor a project with one on this machine. "
            "Name a checkout with --project DIR."
        )
    if arguments.json:
        say_json(result)
        return 0
    if not result.files:
        say(f"{result.folder} has no CLAUDE.md, AGENTS.md or other rules file.")
        return 0
    for rule in result.rules:
        say(f"{rule.file}:{rule.line}  (written {rule.written_at:%Y-%m-%d})")
        say(f"  {clip(rule.text, RULE_CHARACTERS)}")
        for remark in rule.remarks:
            say(f"  {remark.kind}: {remark.problem}")
            for one in remark.evidence[:EVIDENCE_SHOWN]:
                say(f"    {one.occurred_at:%Y-%m-%d}  {one.text}  ({one.commit or one.event_id})")
            if remark.evidence[EVIDENCE_SHOWN:]:
                say(f"    and {len(remark.evidence) - EVIDENCE_SHOWN} more, which --json lists")
            say(f"  Next: {remark.next_step}")
        say()
    found = f"{counted(len(result.rules), 'rule')} to mend" if result.rules else "Nothing found"
    files, sessions = counted(len(result.files), "rules file"), counted(result.sessions, "session")
    say(f"{found} in {files}, going by git and {sessions}.")
    if not result.sessions:
        say("Only paths could be checked. Run `rowen harvest` to read this project's sessions.")
    return 0
