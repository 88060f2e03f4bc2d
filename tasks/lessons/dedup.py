"""Deciding whether a root cause is written down already. Similarity only shortlists."""

import re

from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.models.request import ModelError, Request, as_data
from rowen.privacy.leaks import LeakCheck
from rowen.privacy.secrets import redact
from rowen.schemas.lessons import Cause, Citation, DedupReply, Passage, Scan, Signal
from rowen.tasks.lessons.markup import code
from rowen.tasks.lessons.privacy import public_line
from rowen.tasks.lessons.stores import Shelf
from rowen.text.quotes import find_quote

ORIGIN = re.compile(r"^[-* ]*\**origin\**:.*", re.IGNORECASE | re.MULTILINE)
SHA = re.compile(r"\b[0-9a-f]{7,64}\b")
# A word or two are in many passages, and so prove nothing.
SHORTEST_QUOTE_CHARACTERS = 10


@task
def note_nearest(scan: Scan, shelf: Shelf, leaks: LeakCheck) -> None:
    """All that can be said with no model. Every signal stays unjudged."""
    citations: dict[Passage, Citation] = {}
    for signal in scan.signals:
        if signal.verdict == "UNJUDGED" and shelf.passages:
            for passage in shelf.nearest(scan.texts[signal.reference], 1):
                if passage not in citations:
                    citations[passage] = cite(passage, passage.text, leaks)
                signal.stored = citations[passage]


@task
def settle_by_origin(scan: Scan, shelf: Shelf, leaks: LeakCheck) -> None:
    """A lesson that names a signal as its origin needs no model to match it."""
    origins = [(each, line) for each in shelf.passages for line in ORIGIN.findall(each.text)]
    for signal in scan.signals:
        for passage, line in origins:
            if signal.verdict == "UNJUDGED" and is_origin(signal, line):
                signal.verdict, signal.stored = "ALREADY CODIFIED", cite(passage, line, leaks)


def origin_of(signal: Signal) -> str:
    return f"{code(signal.name)}, {code(signal.subject)}"


def is_origin(signal: Signal, line: str) -> bool:
    if signal.source == "commit":
        return any(map(signal.reference.startswith, SHA.findall(line)))
    # A log's lines can move, so its line number alone is not enough.
    return (origin_of(signal) if signal.source == "run-log" else code(signal.name)) in line


@task
def compare_with_stores(scan: Scan, shelf: Shelf, asker: Asker, leaks: LeakCheck) -> None:
    questions = []
    for signal in scan.signals:
        if signal.cause and (shortlist := shelf.shortlist(query_of(signal, signal.cause))):
            questions.append((signal, shortlist, dedup_request(signal, signal.cause, shortlist)))
        elif signal.cause:
            signal.verdict = "NEW"
    replies = asker.ask_all(request for _, _, request in questions)
    for (signal, shortlist, _), reply in zip(questions, replies, strict=True):
        if isinstance(reply, ModelError):
            signal.reason = str(reply)
        elif match := first_checked_match(reply, shortlist):
            signal.verdict, signal.stored = "ALREADY CODIFIED", cite(*match, leaks)
        else:
            signal.verdict = "NEW"


def query_of(signal: Signal, cause: Cause) -> str:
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
    listed = (
        as_data(f"passage {number}: {passage.file}", shown(passage))
        for number, passage in enumerate(passages, 1)
    )
    text = "\n\n".join([describe_mistake(signal, cause), *listed])
    return Request("lessons-dedup", text, DedupReply)


def shown(passage: Passage) -> str:
    return redact(f"{passage.section}\n\n{passage.text}".strip())


def first_checked_match(reply: DedupReply, passages: list[Passage]) -> tuple[Passage, str] | None:
    """The earliest passage that really holds the words which the model quoted from it."""
    for match in sorted(reply.matches, key=lambda match: match.passage):
        if 1 <= match.passage <= len(passages):
            passage = passages[match.passage - 1]
            quote = find_quote(match.quote, shown(passage))
            if quote and len(quote) >= SHORTEST_QUOTE_CHARACTERS:
                return passage, quote
    return None


def cite(passage: Passage, quote: str, leaks: LeakCheck) -> Citation:
    return Citation(passage.store, public_line(passage.location, leaks), public_line(quote, leaks))
