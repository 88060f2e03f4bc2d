"""What a model is shown of a signal: its whole message and a bounded diff, or its log."""

import re

from rowen.engine.dag import task
from rowen.errors import UsageError
from rowen.models.request import as_data
from rowen.privacy.leaks import LeakCheck
from rowen.privacy.secrets import redact
from rowen.schemas.lessons import Order, Scan, Signal
from rowen.tasks.lessons.orders import order_in
from rowen.tasks.lessons.privacy import public_line
from rowen.tasks.lessons.repository import PATCH, Repository
from rowen.text import clip, clip_middle, counted

MAX_SIGNALS = 1_000
MAX_DIFFS_WITH_NO_MODEL = 30
MESSAGE_CHARACTERS, DIFF_CHARACTERS, LEAST_FILE_CHARACTERS = 20_000, 10_000, 800
DIFF_READ_BYTES = 2_000_000
GENERATED = re.compile(r"(?:\.lock|-lock\.(?:json|yaml)|\.sum|\.min\.(?:js|css)|\.map|\.snap)$")
LABELS = {"commit": "commit message", "run-log": "run log", "register": "reviewed finding"}


@task
def gather_evidence(repo: Repository, scan: Scan, has_model: bool) -> dict[str, str]:
    """Each signal's evidence by its reference. With no model, diffs are read for orders alone."""
    signals = [signal for signal in scan.signals if signal.verdict == "UNJUDGED"]
    if not has_model:
        signals = signals[:MAX_DIFFS_WITH_NO_MODEL]
    elif len(signals) > MAX_SIGNALS:
        raise UsageError(
            f"The window has {len(signals):,} signals, and a run judges at most "
            f"{MAX_SIGNALS:,}. Narrow it with --since."
        )
    return {signal.reference: evidence_of(repo, scan, signal) for signal in signals}


def evidence_of(repo: Repository, scan: Scan, signal: Signal) -> str:
    """Also adds to the scan an order that the diff holds."""
    text = clip_middle(redact(scan.texts[signal.reference].strip()), MESSAGE_CHARACTERS)
    parts = [as_data(LABELS[signal.source], text)]
    if signal.source == "run-log":
        parts.append(as_data("the line in question", f"{signal.reference}: {signal.subject}"))
    elif signal.reference in repo.cut_off_commits():
        parts.append("The diff is not available, because the clone is shallow.")
    elif signal.source == "commit":
        diff = diff_of(repo, signal.reference)
        added = "\n".join(re.findall(r"^\+(.*)", diff, re.MULTILINE))
        if order := order_in(signal.reference, added):
            scan.orders.append(order)
        parts.append(as_data("diff", bounded(diff)) if diff else "The commit changes no file.")
    return "\n\n".join(parts)


def diff_of(repo: Repository, commit: str) -> str:
    """For a merge, what it brought in. Git names a binary file and shows none of it."""
    arguments = "show", "--format=", "-m", "--first-parent", "--root", *PATCH, commit, "--"
    return repo.first_bytes(DIFF_READ_BYTES, *arguments).strip()


def bounded(diff: str) -> str:
    """The start of each file's diff, so that one large file does not hide the others."""
    files = [
        part.partition("\n")[0] + "\n" if GENERATED.search(part.partition("\n")[0]) else part
        for part in re.split(r"^(?=diff --git )", diff, flags=re.MULTILINE)
        if part
    ]
    shown = files[: DIFF_CHARACTERS // LEAST_FILE_CHARACTERS]
    room = DIFF_CHARACTERS
    # The shortest come first, and leave what they do not need to the longer ones.
    for done, index in enumerate(sorted(range(len(shown)), key=lambda at: len(shown[at]))):
        share = room // (len(shown) - done)
        shown[index] = clip(redact(shown[index][: 2 * DIFF_CHARACTERS]).rstrip(), share)
        room -= len(shown[index])
    if len(files) > len(shown):
        shown.append(f"… and {counted(len(files) - len(shown), 'more file')}")
    return "\n".join(shown)


def public_orders(scan: Scan, leaks: LeakCheck) -> list[Order]:
    orders = (
        Order(public_line(order.reference, leaks), public_line(order.quote, leaks))
        for order in scan.orders
    )
    return list(dict.fromkeys(orders))
