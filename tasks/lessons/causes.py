"""Gathering each signal's message and diff, and asking a model for its root cause."""

import re

from msgspec.structs import replace

from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.errors import UsageError
from rowen.models.request import ModelError, Request, as_data
from rowen.privacy.leaks import LeakCheck
from rowen.privacy.secrets import redact
from rowen.schemas.lessons import Cause, Order, RootCauseReply, Scan, Signal
from rowen.tasks.lessons.repository import PATCH, Repository
from rowen.tasks.lessons.screening import PRIVATE, order_in, public_line
from rowen.text import clip, clip_middle, counted
from rowen.text.quotes import find_quote

MAX_SIGNALS = 1_000
MAX_DIFFS_WITH_NO_MODEL = 30
MESSAGE_CHARACTERS, DIFF_CHARACTERS, MIN_FILE_CHARACTERS = 20_000, 10_000, 800
DIFF_READ_BYTES = 2_000_000
GENERATED = re.compile(r"(?:\.lock|-lock\.(?:json|yaml)|\.sum|\.min\.(?:js|css)|\.map|\.snap)$")
LABELS = {"commit": "commit message", "run-log": "run log", "register": "reviewed finding"}
CAUSE_CHARACTERS = 600
NO_DIFF = "Git has no diff for this commit, so go by its message."


@task
def gather_evidence(repo: Repository, scan: Scan, has_model: bool) -> Scan:
    """With no model, a few diffs are still read, to report the orders in them."""
    signals = [signal for signal in scan.signals if signal.verdict == "UNJUDGED"]
    if not has_model:
        signals = signals[:MAX_DIFFS_WITH_NO_MODEL]
    elif len(signals) > MAX_SIGNALS:
        raise UsageError(
            f"The window has {len(signals):,} signals, and a run judges at most "
            f"{MAX_SIGNALS:,}. Narrow it with --since."
        )
    evidence, orders = {}, list(scan.orders)
    for signal in signals:
        evidence[signal.reference], order = read_evidence(
            repo, signal, scan.texts[signal.reference]
        )
        if order:
            orders.append(order)
    return replace(scan, evidence=evidence, orders=orders)


def read_evidence(repo: Repository, signal: Signal, text: str) -> tuple[str, Order | None]:
    """What a model is shown of a signal, and the order that its diff holds, if any."""
    message = clip_middle(redact(text.strip()), MESSAGE_CHARACTERS)
    parts, order = [as_data(LABELS[signal.source], message)], None
    if signal.source == "run-log":
        parts.append(as_data("the line in question", f"{signal.reference}: {signal.subject}"))
    elif signal.reference in repo.shallow_commits():
        parts.append("The diff is not available, because the clone is shallow.")
    elif signal.source == "commit":
        diff = read_diff(repo, signal.reference)
        added = "\n".join(re.findall(r"^\+(.*)", diff, re.MULTILINE))
        order = order_in(signal.reference, added)
        parts.append(as_data("diff", bounded_diff(diff)) if diff else NO_DIFF)
    return "\n\n".join(parts), order


def read_diff(repo: Repository, commit: str, *paths: str) -> str:
    """For a merge, what it brought in. Git names a binary file and shows none of it."""
    arguments = "show", "--format=", "-m", "--first-parent", "--root", *PATCH, commit, "--"
    literal = (f":(literal){path}" for path in paths)
    return repo.first_bytes(DIFF_READ_BYTES, *arguments, *literal).strip()


def bounded_diff(diff: str, room: int = DIFF_CHARACTERS) -> str:
    """The start of each file's diff, so that one large file does not hide the others."""
    files = [
        part.partition("\n")[0] + "\n" if GENERATED.search(part.partition("\n")[0]) else part
        for part in re.split(r"^(?=diff --git )", diff, flags=re.MULTILINE)
        if part
    ]
    shown = files[: room // MIN_FILE_CHARACTERS]
    # The shortest come first, and leave what they do not need to the longer ones.
    for done, index in enumerate(sorted(range(len(shown)), key=lambda at: len(shown[at]))):
        share = room // (len(shown) - done)
        shown[index] = clip(redact(shown[index][: 2 * DIFF_CHARACTERS]).rstrip(), share)
        room -= len(shown[index])
    if len(files) > len(shown):
        shown.append(f"… and {counted(len(files) - len(shown), 'more file')}")
    return "\n".join(shown)


@task
def find_root_causes(scan: Scan, asker: Asker, leaks: LeakCheck) -> Scan:
    """Each request holds one signal alone, so its cached answer serves any later window."""
    signals, orders = list(scan.signals), list(scan.orders)
    unjudged = {at: signal for at, signal in enumerate(signals) if signal.verdict == "UNJUDGED"}
    replies = asker.ask_all(
        Request("lessons-cause", scan.evidence[signal.reference], RootCauseReply)
        for signal in unjudged.values()
    )
    for (at, signal), reply in zip(unjudged.items(), replies, strict=True):
        if isinstance(reply, ModelError):
            signals[at] = replace(signal, reason=str(reply))
            continue
        signals[at] = _with_cause(signal, reply, leaks)
        quote = find_quote(reply.order_quote or "", scan.evidence[signal.reference])
        if quote and not _is_reported(quote, orders):
            orders.append(Order(signal.reference, quote))
    return replace(scan, signals=signals, orders=orders)


def _with_cause(signal: Signal, reply: RootCauseReply, leaks: LeakCheck) -> Signal:
    is_reviewed = signal.source == "register"
    if not reply.generalises and not is_reviewed:
        return replace(signal, verdict="NOT A LESSON", reason=public_line(reply.reason, leaks))
    if leaks.finds(reply.root_cause, reply.kind, reply.place, reply.reason):
        return replace(signal, verdict="WITHHELD", reason=PRIVATE)
    reason = "A person reviewed this finding." if is_reviewed else reply.reason
    cause = Cause(
        kind=public_line(reply.kind, leaks),
        place=public_line(reply.place, leaks),
        root_cause=public_line(reply.root_cause, leaks, CAUSE_CHARACTERS),
        detection=reply.detection,
        confidence="HIGH" if is_reviewed else reply.confidence,
        confidence_reason=public_line(reason, leaks),
        search_words=[public_line(word, leaks) for word in reply.search_words],
    )
    return replace(signal, cause=cause)


def _is_reported(quote: str, orders: list[Order]) -> bool:
    words = " ".join(quote.split())
    return any(order.quote in words or words in order.quote for order in orders)
