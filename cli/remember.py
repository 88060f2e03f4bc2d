"""`rowen remember`: write typed memories to mem0, or read them back."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence

import msgspec

from rowen.cli.options import add_dry_run, add_json, add_model
from rowen.cli.output import say, say_json, say_table, warn
from rowen.errors import UsageError
from rowen.home import Home
from rowen.schemas.memories import DEFAULT_TRIGGER, TRIGGERS, WORKER_VENDORS, Report, Result
from rowen.text import clip, counted, one_line

INPUTS = ("path", "payload", "batch", "from_register", "resolve")
OPTIONS = ("trigger", "app_id", "run_id", "worker_vendor", "limit", "again", "model", "budget")
STORES = {"platform": "the hosted mem0 Platform", "embedded": "the embedded mem0 store"}
SHORT_ID_CHARACTERS = 8
SHOWN_CHARACTERS = 80


def add_remember(parser: ArgumentParser) -> None:
    parser.epilog = "An orchestrator or a person calls this, never a worker. See docs/remember.md."
    add = parser.add_argument_group("what to do (give one)").add_argument
    add("path", nargs="?", metavar="PATH", help="have the model read this artifact")
    add("--payload", metavar="JSON", help="write one payload: JSON, @FILE, or - for stdin")
    add("--batch", metavar="JSON", help="write an array of payloads, given in the same ways")
    add("--from-register", action="store_true", help="write human-reviewed findings and wins")
    add("--resolve", action="store_true", help="settle writes that timed out or were cut short")
    add("--search", metavar="QUERY", help="read back from the embedded store")

    add = parser.add_argument_group("the run's context (a payload's own values win)").add_argument
    add(
        "--trigger",
        type=str.lower,
        choices=TRIGGERS,
        metavar="T",
        help=f"the occasion: {', '.join(TRIGGERS)} (default: {DEFAULT_TRIGGER})",
    )
    add("--app-id", metavar="SLUG", help="where the memories are useful (default: the project)")
    add(
        "--run-id",
        metavar="ID",
        help="the run, starting with YYYY-MM-DD (for PATH, made up if absent)",
    )
    add(
        "--worker-vendor",
        type=str.lower,
        choices=WORKER_VENDORS,
        metavar="NAME",
        help=f"whose worker did the run: {', '.join(WORKER_VENDORS)}",
    )

    add = parser.add_argument
    add("--limit", type=count, metavar="N", help="the most memories from PATH, or from a search")
    add("--again", type=reason, metavar="REASON", help="write facts that were written before")
    add_model(parser)
    add_dry_run(parser, "show the stamped payloads")
    add_json(parser)
    parser.set_defaults(run=run)


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError("must be a whole number above zero")
    return int(text)


def reason(text: str) -> str:
    if not text.strip():
        raise ArgumentTypeError("needs a reason, which goes into the ledger")
    return text.strip()


def run(arguments: Namespace) -> int:
    if sum(getattr(arguments, name) not in (None, False) for name in (*INPUTS, "search")) != 1:
        raise UsageError(
            "Give one of PATH, --payload, --batch, --from-register, --resolve or --search."
        )
    return _run_flow(arguments) if arguments.search is None else _run_search(arguments)


def _run_flow(arguments: Namespace) -> int:
    from rowen.flows.remember import remember
    from rowen.tasks.remember.validate import InvalidBatch

    options = {name: getattr(arguments, name) for name in (*INPUTS, *OPTIONS, "dry_run", "home")}
    try:
        report = remember(**options)
    except InvalidBatch as invalid:
        _show_warnings(invalid.warnings)
        if arguments.json:
            say_json({"ok": False, "errors": invalid.problems})
        raise
    if report.skipped:
        say(msgspec.json.encode({"ok": True, "skipped": True, "reason": report.skipped}).decode())
        return 0

    _show_warnings(report.warnings)
    for rejection in report.rejected:
        warn(f"Rejected ({rejection.reason}): {opening(rejection.text)}")
    is_preview = arguments.dry_run and not arguments.resolve
    if arguments.json:
        fields = msgspec.to_builtins(report)
        del fields["payloads"], fields["skipped"]
        say_json(report.payloads if is_preview else fields)
    elif is_preview:
        _show_payloads(report)
    else:
        _show_results(report)
    return 0 if report.ok or arguments.dry_run else 1


def _run_search(arguments: Namespace) -> int:
    from rowen.tasks.remember.config import load_config
    from rowen.tasks.remember.embedded import search

    config = load_config()
    if config.api_key:
        warn("Searching the embedded store only. With V3_MEM0_API_KEY, writes go to the Platform.")
    limit = arguments.limit or config.top_k
    found = search(arguments.search, Home(arguments.home), config, arguments.app_id, limit)
    if arguments.json:
        say_json(found)
        return 0
    for memory in found:
        kind = f"{memory.metadata['type']}, {memory.metadata['importance']}"
        say(f"{memory.id[:SHORT_ID_CHARACTERS]}  {kind}, {memory.app_id}, score {memory.score}")
        say(f"  {one_line(memory.text)}")
    if not found:
        say("No memory found.")
    return 0


def _show_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        warn(f"Warning: {warning}")


def _show_heading(report: Report) -> None:
    if report.trigger:
        say(f"Trigger: {report.trigger}\nSource: {report.source}")
    if report.store:
        say(f"Store: {STORES[report.store]}")


def _show_payloads(report: Report) -> None:
    _show_heading(report)
    for index, payload in enumerate(report.payloads):
        kind = f"{payload['metadata']['type']}, {payload['metadata']['importance']}"
        say(f"[{index}] {kind}: {one_line(payload['text'])}")
    valid = counted(len(report.payloads), "valid memory", "valid memories")
    say(f"Dry run: {valid}, {len(report.rejected)} rejected. Nothing was written.")


def _show_results(report: Report) -> None:
    _show_heading(report)
    if report.results:
        say()
        say_table(
            ("ID", "STATUS", "TYPE", "IMPORTANCE", "TEXT"), list(map(_result_row, report.results))
        )
        say()
    for result in report.results:
        if not result.ok:
            name = f"event {result.event_id}" if result.event_id else repr(opening(result.text))
            say(f"{result.status} {name}" + (f": {result.error}" if result.error else ""))
    say(
        f"{report.succeeded} written, {report.duplicates} already there, {report.failed} failed, "
        f"{len(report.rejected)} rejected. Total latency: {report.ms:,} ms."
    )


def _result_row(result: Result) -> tuple[str, ...]:
    short_id = (result.memory_id or result.event_id or "-")[:SHORT_ID_CHARACTERS]
    return short_id, result.status, result.type, result.importance, opening(result.text)


def opening(text: str) -> str:
    return clip(one_line(text), SHOWN_CHARACTERS + 1)
