"""`rowen lessons`."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from rowen.cli.options import add_dry_run, add_json, add_model
from rowen.cli.output import say, say_json, warn
from rowen.text import counted

if TYPE_CHECKING:
    from rowen.schemas.lessons import Draft, LessonsReport, Signal

FLOW_OPTIONS = (
    "project", "since", "dry_run", "no_pr", "from_register", "memory_dir", "trigger", "model",
    "budget", "home",
)  # fmt: skip


def add_lessons(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--project", metavar="DIR", default=".", help="the repository (default: this folder's)"
    )
    parser.add_argument(
        "--since",
        metavar="SHA|DATE",
        help="where the window starts (default: the marker, else the last 30 commits)",
    )
    parser.add_argument(
        "--from-register",
        action="store_true",
        help="add this project's human-reviewed findings as signals",
    )
    parser.add_argument(
        "--memory-dir",
        metavar="DIR",
        help="where MEMORY.md and feedback_*.md are (default: Claude Code's, for this project)",
    )
    parser.add_argument(
        "--trigger",
        metavar="TEXT",
        default="manual",
        help="what set off this run, for the pull request's body (default: manual)",
    )
    parser.add_argument("--no-pr", action="store_true", help="stop at the local branch")
    add_dry_run(parser, "print the report and the pull request's body")
    add_model(parser)
    add_json(parser)
    parser.set_defaults(run=_run_lessons)


def _run_lessons(arguments: Namespace) -> int:
    from rowen.flows.lessons import lessons
    from rowen.tasks.lessons.setup import Unfinished

    show = say_json if arguments.json else _say_report
    try:
        report = lessons(**{name: getattr(arguments, name) for name in FLOW_OPTIONS})
    except Unfinished as failure:
        if failure.report:
            show(failure.report)
        raise
    for note in report.notes:
        warn(note)
    show(report)
    return 0


def _say_report(report: "LessonsReport") -> None:
    from rowen.tasks.lessons.window import describe_window

    if report.window:
        say(f"Window: {describe_window(report.window)}")
    if report.signals:
        stores = ", ".join(f"{store} {count:,}" for store, count in report.stores.items())
        say(f"Stored passages: {stores or 'none'}")
        say(f"\n{counted(len(report.signals), 'signal')}:")
        say("\n".join(line for signal in report.signals for line in _signal_lines(signal)))
    if report.findings:
        say("\nFindings (injection-attempt: text that gives orders; none was followed):")
        for order in report.findings:
            say(f"  {order.reference}  {order.quote}")
    if report.proposal and report.outcome == "dry-run":
        say(f"\nBranch: {report.proposal.branch}\nFiles: {', '.join(report.proposal.files)}")
        say(f"Title: {report.proposal.title}\n\n{report.proposal.body.rstrip()}")
    elif report.drafts:
        say(f"\n{counted(len(report.drafts), 'draft')}:")
        for draft in report.drafts:
            say("\n".join(_draft_lines(draft, report.suggestions.get(draft.signal.reference))))
            if report.outcome == "branch":
                say(f"\n{draft.memory_line}\n\n{draft.memory_stub}")
    if report.suggestions:
        say(
            "\nNo agent is told a suggestion until you accept it, in `rowen ui` or `rowen debrief`."
        )
    if report.spend:
        say(f"\nModel: {report.model} ({report.spend})")
    if ending := _closing_line(report):
        say(ending)


def _draft_lines(draft: "Draft", finding_id: str | None) -> list[str]:
    from rowen.tasks.lessons.hooks import describe_backtest

    lines = [draft.rule]
    if draft.since_then:
        lines.append(f"Since then: {draft.since_then}")
    if conflict := draft.conflict:
        lines.append(f'Conflicts with {conflict.location}: "{conflict.quote}"')
    if hook := draft.hook:
        lines.append(f"Hook: {hook.path}")
        lines.append(f"Watches: {hook.watch} {hook.pattern}, files {', '.join(hook.files)}")
        lines.append(f"Backtest: {describe_backtest(hook.backtest)}")
    else:
        lines.append(f"Hook: none ({draft.no_hook_reason})")
    if finding_id:
        lines.append(f"Suggestion: {finding_id}")
    heading = f"  {draft.cause.confidence:<4}  {draft.title} → {draft.rule_file}"
    return [heading, *(f"        {line}" for line in lines)]


def _signal_lines(signal: "Signal") -> list[str]:
    from rowen.tasks.lessons.proposal import describe_verdict

    lines = [f"  {signal.name}  [{signal.keyword}]  {signal.subject}"]
    if cause := signal.cause:
        lines.append(f"    {cause.kind}, in {cause.place} ({cause.detection}): {cause.root_cause}")
    lines.append(
        f"    {describe_verdict(signal)}" + (f": {signal.reason}" if signal.reason else "")
    )
    if signal.stored and signal.verdict == "UNJUDGED":
        lines.append(f"    nearest (store: {signal.stored.store} — {signal.stored.location})")
    if signal.stored:
        lines.append(f'    "{signal.stored.quote}"')
    return lines


def _closing_line(report: "LessonsReport") -> str | None:
    branch = report.proposal.branch if report.proposal else ""
    if report.outcome == "nothing-to-scan":
        if report.window is None:
            return "There is nothing to scan: the repository has no commits."
        is_marker = report.window.origin == "marker"
        return f"There is nothing to scan: {'the marker is HEAD' if is_marker else 'no commits'}."
    if report.outcome == "dry-run" and not report.signals:
        return "No signals. Dry run: nothing was created."
    if report.outcome == "dry-run" and not report.spend:
        return "\nDry run: nothing was created. Signals stay unjudged until --model names a model."
    return {
        "dry-run": "Dry run: nothing was created.",
        "nothing-new": "Nothing to draft, so there is no branch and the marker has not moved.",
        "branch": f"Committed to {branch}. Nothing was pushed, and the marker has not moved.",
        "pull-request": f"Opened a draft pull request from {branch}: {report.pull_request}",
        "resumed": f"Finished an earlier run. The pull request of {branch}: {report.pull_request}",
    }.get(report.outcome)
