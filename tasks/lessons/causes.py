"""Asking for each signal's root cause. The request holds that signal alone, so it is cached."""

from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.models.request import ModelError, Request
from rowen.privacy.leaks import LeakCheck
from rowen.schemas.lessons import Cause, Order, RootCauseReply, Scan, Signal
from rowen.tasks.lessons.privacy import PRIVATE, public_line
from rowen.text.quotes import find_quote

CAUSE_CHARACTERS = 600


@task
def find_root_causes(scan: Scan, evidence: dict[str, str], asker: Asker, leaks: LeakCheck) -> None:
    signals = [signal for signal in scan.signals if signal.verdict == "UNJUDGED"]
    replies = asker.ask_all(
        Request("lessons-cause", evidence[signal.reference], RootCauseReply) for signal in signals
    )
    for signal, reply in zip(signals, replies, strict=True):
        if isinstance(reply, ModelError):
            signal.reason = str(reply)
            continue
        accept_cause(signal, reply, leaks)
        if quote := find_quote(reply.order_quote or "", evidence[signal.reference]):
            add_order(scan, Order(signal.reference, quote))


def accept_cause(signal: Signal, reply: RootCauseReply, leaks: LeakCheck) -> None:
    is_reviewed = signal.source == "register"
    if not reply.generalises and not is_reviewed:
        signal.verdict, signal.reason = "NOT A LESSON", public_line(reply.reason, leaks)
    elif leaks.finds(reply.root_cause, reply.kind, reply.place, reply.reason):
        signal.verdict, signal.reason = "WITHHELD", PRIVATE
    else:
        reason = "A person reviewed this finding." if is_reviewed else reply.reason
        signal.cause = Cause(
            kind=public_line(reply.kind, leaks),
            place=public_line(reply.place, leaks),
            root_cause=public_line(reply.root_cause, leaks, CAUSE_CHARACTERS),
            detection=reply.detection,
            confidence="HIGH" if is_reviewed else reply.confidence,
            confidence_reason=public_line(reason, leaks),
            search_words=[public_line(word, leaks) for word in reply.search_words],
        )


def add_order(scan: Scan, order: Order) -> None:
    """Unless the patterns have found it already."""
    words = " ".join(order.quote.split())
    if not any(known.quote in words or words in known.quote for known in scan.orders):
        scan.orders.append(order)
