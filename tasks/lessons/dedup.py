"""Deciding whether a root cause is written down already. A model reads the nearest passages."""

import re
from collections import Counter
from functools import cache

from msgspec.structs import replace

from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.models.request import ModelError, Request, as_data
from rowen.privacy.leaks import LeakCheck
from rowen.privacy.secrets import redact
from rowen.schemas.lessons import Cause, Citation, DedupReply, Passage, Scan, Signal, StoredMatch
from rowen.tasks.lessons.markup import code
from rowen.tasks.lessons.screening import public_line
from rowen.tasks.lessons.stores import StoredLessons
from rowen.text import counted
from rowen.text.quotes import find_quote

ORIGIN = re.compile(r"^[-* ]*\**origin\**:.*", re.IGNORECASE | re.MULTILINE)
SHA = re.compile(r"\b[0-9a-f]{7,64}\b")
# A word or two are in many passages, and so prove nothing.
MIN_QUOTE_CHARACTERS = 10


@task
def note_nearest(scan: Scan, stores: StoredLessons, leaks: LeakCheck) -> Scan:
    """With no model, cite each signal's most similar passage and leave it unjudged."""
    citation = cache(lambda passage: cite(passage, passage.text, leaks))
    signals = list(scan.signals)
    for at, signal in enumerate(scan.signals):
        if signal.verdict == "UNJUDGED" and stores.passages:
            for passage in stores.nearest(scan.texts[signal.reference], 1):
                signals[at] = replace(signal, stored=citation(passage))
    return replace(scan, signals=signals)


@task
def match_by_origin(scan: Scan, stores: StoredLessons, leaks: LeakCheck) -> Scan:
    """A lesson that names a signal as its origin needs no model to match it."""
    origins = [(each, line) for each in stores.passages for line in ORIGIN.findall(each.text)]
    signals = list(scan.signals)
    for at, signal in enumerate(scan.signals):
        for passage, line in origins:
            if signals[at].verdict == "UNJUDGED" and _is_origin(signal, line):
                signals[at] = _codified(signal, cite(passage, line, leaks))
    return replace(scan, signals=signals)


def _codified(signal: Signal, citation: Citation) -> Signal:
    return replace(signal, verdict="ALREADY CODIFIED", stored=citation)


def origin_label(signal: Signal) -> str:
    return f"{code(signal.name)}, {code(signal.subject)}"


def _is_origin(signal: Signal, line: str) -> bool:
    if signal.source == "commit":
        return any(map(signal.reference.startswith, SHA.findall(line)))
    # A log's lines can move, so its line number alone is not enough.
    return (origin_label(signal) if signal.source == "run-log" else code(signal.name)) in line


@task
def compare_with_stores(scan: Scan, stores: StoredLessons, asker: Asker, leaks: LeakCheck) -> Scan:
    signals, questions = list(scan.signals), []
    for at, signal in enumerate(scan.signals):
        if signal.cause and (shortlist := stores.shortlist(search_query(signal, signal.cause))):
            questions.append((at, shortlist, dedup_request(signal, signal.cause, shortlist)))
        elif signal.cause:
            signals[at] = replace(signal, verdict="NEW")
    replies = asker.ask_all(request for _, _, request in questions)
    for (at, shortlist, _), reply in zip(questions, replies, strict=True):
        if isinstance(reply, ModelError):
            signals[at] = replace(signals[at], reason=str(reply))
        elif match := first_checked_match(reply.matches, shortlist):
            signals[at] = _codified(signals[at], cite(*match, leaks))
        else:
            signals[at] = replace(signals[at], verdict="NEW")
    return replace(scan, signals=signals)


def search_query(signal: Signal, cause: Cause) -> str:
    return " ".join(
        [signal.subject, cause.root_cause, cause.kind, cause.place, *cause.search_words]
    )


def describe_mistake(signal: Signal, cause: Cause) -> str:
    return as_data(
        "mistake",
        f"Seen in: {signal.subject}\nKind: {cause.kind}\nWhere: {cause.place}\n"
        f"Root cause: {cause.root_cause}",
    )


def dedup_request(signal: Signal, cause: Cause, passages: list[Passage]) -> Request[DedupReply]:
    text = "\n\n".join([describe_mistake(signal, cause), *numbered(passages)])
    return Request("lessons-dedup", text, DedupReply)


def numbered(passages: list[Passage]) -> list[str]:
    return [
        as_data(f"passage {number}: {passage.file}", shown(passage))
        for number, passage in enumerate(passages, 1)
    ]


def shown(passage: Passage) -> str:
    return redact(f"{passage.section}\n\n{passage.text}".strip())


def first_checked_match(
    matches: list[StoredMatch], passages: list[Passage]
) -> tuple[Passage, str] | None:
    """The earliest passage that really holds the words which the model quoted from it."""
    for match in sorted(matches, key=lambda match: match.passage):
        if 1 <= match.passage <= len(passages):
            passage = passages[match.passage - 1]
            quote = find_quote(match.quote, shown(passage))
            if quote and len(quote) >= MIN_QUOTE_CHARACTERS:
                return passage, quote
    return None


def cite(passage: Passage, quote: str, leaks: LeakCheck) -> Citation:
    return Citation(passage.store, public_line(passage.location, leaks), public_line(quote, leaks))


def require_verdicts(signals: list[Signal]) -> None:
    """Stop the run, or the marker would move past a signal that was never judged."""
    failures = Counter(signal.reason for signal in signals if signal.verdict == "UNJUDGED")
    if failures:
        [(reason, _)] = failures.most_common(1)
        raise RowenError(
            f"{counted(failures.total(), 'signal')} could not be judged, so nothing was created. "
            f"{reason} The answers so far are cached: run it again, or narrow it with --since."
        )
