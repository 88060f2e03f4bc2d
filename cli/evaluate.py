"""`rowen eval`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from rowen.cli.harvest import price, report_problems
from rowen.cli.options import add_json, add_model
from rowen.cli.output import say, say_json, say_table, warn
from rowen.cli.progress import progress_bars
from rowen.errors import UsageError
from rowen.schemas.evaluation import Estimate, Evaluation, Repeats
from rowen.text import counted


def add_eval(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="TRANSCRIPTS", help="a transcript, or a folder above some"
    )
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument(
        "--labels", metavar="DIR", help="a folder with pushback.tsv, errors.tsv or compactions.tsv"
    )
    what.add_argument(
        "--export-labels", metavar="DIR", help="write your promote and misfile decisions as labels"
    )
    add_model(parser)
    add_json(parser)
    parser.set_defaults(run=_run_eval)


def _run_eval(arguments: Namespace) -> int:
    if arguments.export_labels:
        return _run_export(arguments)
    if not arguments.paths:
        raise UsageError("Name the transcripts that the labels are about.")
    from rowen.flows.evaluate import evaluate

    with progress_bars() as progress:
        result = evaluate(
            arguments.paths,
            labels=arguments.labels,
            model=arguments.model,
            budget=arguments.budget,
            home=arguments.home,
            progress=progress,
        )
    report_problems(result.harvest)
    if result.unmatched_labels:
        warn(f"Not scored: {counted(result.unmatched_labels, 'label')} with no such entry.")
    if stopped := result.harvest.stopped:
        warn(f"The scores are incomplete. {stopped} Run it again: finished calls are cached.")
    if arguments.json:
        say_json(result)
    else:
        _say_scores(result)
    return 1 if result.harvest.failures or stopped else 0


def _run_export(arguments: Namespace) -> int:
    from rowen.home import Home
    from rowen.register.store import Register
    from rowen.tasks.evaluate.labels import export_labels

    if arguments.paths or arguments.model:
        raise UsageError("--export-labels reads the register, and takes no transcripts or model.")
    folder = Path(arguments.export_labels).expanduser()
    counts = export_labels(Register(Home(arguments.home)), folder)
    if arguments.json:
        say_json(counts)
    else:
        for name, count in counts.items():
            say(f"Wrote {counted(count, 'label')} to {folder / name}.")
    return 0


def _say_scores(result: Evaluation) -> None:
    if result.repeats:
        _say_repeats(result.repeats)
    parts = {
        "corrections": result.corrections,
        "friction": result.friction,
        "grouping (B-cubed)": result.grouping,
    }
    rows = [
        (name, part.labelled, *map(shown, (part.precision, part.recall, part.f1)))
        for name, part in parts.items()
        if part
    ]
    if rows:
        say_table(("", "labels", "precision", "recall", "F1"), rows)
        say()
    if losses := result.compaction:
        say(
            f"Compaction: found {losses.found} of {counted(losses.lost, 'lost instruction')}, "
            f"recall {shown(losses.recall)}; {counted(losses.false_alarms, 'false alarm')}."
        )
    say("Brackets hold 95% intervals, from resampling sessions.")
    if not result.model:
        say("No model was used: 0 tokens, $0.00. Score one with --model SPEC.")
        return
    usage = result.usage
    say(
        f"{result.model}: {counted(usage.calls, 'call')}, {counted(usage.tokens, 'token')}, "
        f"{price(usage.cost_usd)}. Of these, {counted(result.harvest.model_calls, 'call')} did "
        "not come from the cache."
    )


def _say_repeats(repeats: Repeats) -> None:
    parts = [*repeats.projects.items(), ("all projects", repeats)]
    for title, scores in (
        ("told", [(name, part.told) for name, part in parts]),
        ("reviewed", [(name, part.reviewed) for name, part in parts]),
    ):
        rows = [
            (name, _share(one.forestalled, one.repeats), _share(one.right, one.lines))
            for name, one in scores
        ]
        say_table((title, "repeats forestalled", "lines right"), rows)
        say()


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "-"


def shown(estimate: Estimate) -> str:
    if estimate.value is None:
        return "-"
    interval = " [{:.2f}, {:.2f}]".format(*estimate.interval) if estimate.interval else ""
    return f"{estimate.value:.2f}{interval}"
