"""`rowen harvest`."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext

from rowen.cli import news
from rowen.cli.options import add_dry_run, add_json, add_model, chosen_project
from rowen.cli.output import say, say_json, warn
from rowen.cli.progress import print_progress, progress_bars
from rowen.home import Home
from rowen.schemas.harvest import HarnessSummary, Options, Summary
from rowen.text import counted

MAX_LINES_LISTED = 20


def add_harvesting(parser: ArgumentParser) -> None:
    """What to harvest and how, for one run or for a schedule."""
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="a transcript, or a folder above some (default: each agent's usual folder)",
    )
    parser.add_argument("--project", metavar="DIR", help="only this folder's project")
    add_model(parser)
    parser.add_argument(
        "--managed", action="store_true", help="harvest a goal harness's marked sessions"
    )
    parser.add_argument(
        "--dask", metavar="local|ADDRESS", help="read, detect and call the model on Dask"
    )


def add_harvest(parser: ArgumentParser) -> None:
    add_harvesting(parser)
    parser.add_argument(
        "--since", metavar="WHEN", help="extract again from a date, an ISO time or an age (7d)"
    )
    parser.add_argument(
        "--session-id", metavar="ID", help="the agent session that is calling, if one is"
    )
    parser.add_argument(
        "--cadence-hours",
        metavar="HOURS",
        type=float,
        help="how often a scheduler runs this, for the overdue warning (0 for none)",
    )
    parser.add_argument(
        "--show-progress", action="store_true", help="write progress to stderr as plain lines"
    )
    add_dry_run(parser, "count chunks, tokens and price without calling a model")
    add_json(parser)
    parser.set_defaults(run=_run_harvest)


def _run_harvest(arguments: Namespace) -> int:
    flags = vars(arguments)
    options = Options(**{name: flags[name] for name in Options.__struct_fields__ if name in flags})
    home = Home(arguments.home)
    # A dry run has no news, and a managed one has the harness's home.
    has_news = not (arguments.json or options.dry_run or options.managed)
    before = news.told_now(home) if has_news else {}
    summary = harvest_showing_progress(options, arguments.show_progress)
    if has_news:
        project = chosen_project(arguments) if options.project else None
        now = news.told_now(home) if summary.active_issues_refreshed else before
        say(news.found(home, news.within(before, project), news.within(now, project)))
        say(f"{news.next_step(home, news.has_hook(home))}\n")
    if arguments.json:
        say_json(summary)
    else:
        say(summary_line(summary))
    return 1 if summary.failures else 0


def harvest_showing_progress(options: Options, as_lines: bool = False) -> Summary:
    from rowen.flows.start import start_harvest

    with nullcontext(print_progress) if as_lines else progress_bars() as progress:
        summary = start_harvest(options, progress)
    report_problems(summary)
    return summary


def report_problems(summary: Summary) -> None:
    for line in summary.skipped_lines[:MAX_LINES_LISTED]:
        warn(f"Skipped {line.path} at byte {line.byte_offset}: {line.reason}.")
    if (more := len(summary.skipped_lines) - MAX_LINES_LISTED) > 0:
        warn(f"Skipped {more:,} more; --json or the table `skipped_lines` lists them all.")
    for message in (*summary.warnings, *summary.failures):
        warn(message)


def summary_line(summary: Summary) -> str:
    figures = [
        counted(summary.sessions, "session"),
        counted(summary.chunks, "chunk"),
        f"{counted(summary.findings_upserted, 'finding')} upserted",
        counted(summary.compact_delta_findings, "compact-delta finding"),
        counted(summary.leak_drops, "leak drop"),
        counted(len(summary.skipped_lines), "skipped line"),
    ]
    if summary.findings_withdrawn:
        figures.append(f"{counted(summary.findings_withdrawn, 'finding')} withdrawn")
    if summary.unsupported:
        figures.append(f"{counted(summary.unsupported, 'unsupported candidate')} dropped")
    if summary.harness:
        figures += _harness_figures(summary.harness)
    if summary.failures:
        figures.append(counted(len(summary.failures), "failure"))
    refreshed = "refreshed" if summary.active_issues_refreshed else "not refreshed"
    opening = "Dry run, nothing changed:" if summary.dry_run else "Harvested"
    return f"{opening} {', '.join(figures)}; active issues {refreshed}. {model_sentence(summary)}"


def _harness_figures(harness: HarnessSummary) -> list[str]:
    figures = [
        f"{counted(harness.blocked_questions, 'blocked question')} folded in",
        f"question log {'advanced' if harness.question_log_advanced else 'not advanced'}",
    ]
    if harness.reaped:
        figures.append(f"leaked firings reaped ({', '.join(map(str, harness.reaped))})")
    if harness.dead_markers:
        figures.append(f"{counted(len(harness.dead_markers), 'dead marker')} collected")
    return figures


def model_sentence(summary: Summary) -> str:
    if estimate := summary.estimate:
        reading = f"would read about {estimate.input_tokens:,} tokens"
        if not summary.model:
            return f"No model is set; one {reading}. Add --model SPEC to see its price."
        cap = f" That passes one run's cap of {estimate.passes_cap}." if estimate.passes_cap else ""
        cost = price(estimate.cost_usd)
        cost += f", if it means {estimate.priced_as}" if estimate.priced_as else ""
        return f"{summary.model} {reading} ({cost}), plus consolidation.{cap}"
    if not summary.model:
        return "No model was used: set one with --model SPEC or `rowen init`."
    spent = (
        f"{summary.model}: {counted(summary.model_calls, 'call')}, "
        f"{counted(summary.tokens, 'token')}, {price(summary.cost_usd)}."
    )
    if not summary.stopped:
        return spent
    return (
        f"{spent} Stopped: {summary.stopped} The next run carries on with "
        f"{counted(summary.events_left, 'event')} and "
        f"{counted(summary.candidates_left, 'candidate')} left."
    )


def price(dollars: float | None) -> str:
    return "price unknown" if dollars is None else f"${dollars:.2f}"
