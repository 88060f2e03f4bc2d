"""Pruning expired conventions, and letting a person remove or renew live ones."""

import re
from typing import Literal

from rowen.dialogue import Person, approves
from rowen.engine.dag import task
from rowen.files.edits import Splice
from rowen.schemas.learnings import LONGEST_TTL_DAYS, STRUCTURAL, Decision, Disposition
from rowen.tasks.learnings.entries import Entry, parse_date
from rowen.tasks.learnings.run import Run
from rowen.tasks.learnings.store import is_expired

STRUCTURAL_WARNING = "Warning: a structural convention never expires, so nothing will re-check it."


def prune_expired(run: Run) -> None:
    conventions = run.store.conventions.entries()
    expired = [entry for entry in conventions if is_expired(entry, run.today)]
    run.record([decision_of(entry, "pruned", "expiry", "Its TTL has passed.") for entry in expired])
    if expired and not run.dry_run:
        remove(run, expired)
    run.report.notes += [
        f"The convention {entry.slug} was kept, but its ttl is not YYYY-MM-DD or {STRUCTURAL}."
        for entry in conventions
        if not parse_date(entry["ttl"]) and STRUCTURAL not in entry["ttl"].lower()
    ]


def review_live(run: Run, person: Person) -> None:
    while live := run.store.live_conventions(run.today):
        chosen = pick(person, live, "Numbers to remove or renew (Enter to go on)")
        if not chosen:
            return
        for entry in chosen:
            answer = person.choose(f"{entry.slug}:", {"r": "renew", "x": "remove", "k": "keep"})
            if answer == "r":
                renew(run, entry, ask_ttl(run, person))
            elif answer == "x":
                run.record([decision_of(entry, "removed", "person", "Removed by a person.")])
                remove(run, [entry])


def pick(person: Person, conventions: list[Entry], question: str) -> list[Entry]:
    numbered = {str(number): entry for number, entry in enumerate(conventions, 1)}
    person.show("\nLive conventions:")
    for number, entry in numbered.items():
        person.show(f"{number}. {entry.slug} (ttl {entry['ttl']}): {entry['preference']}")
    while True:
        numbers = re.findall(r"[^\s,;.]+", person.write(question))
        if all(number in numbered for number in numbers):
            return [numbered[number] for number in dict.fromkeys(numbers)]
        person.show(f"Give numbers from 1 to {len(numbered)}.")


def ask_ttl(run: Run, person: Person) -> str:
    """The only way to a structural TTL."""
    while True:
        answer = person.write(f"TTL in days, or {STRUCTURAL}", str(run.ttl_days)).lower()
        if answer == STRUCTURAL:
            person.show(STRUCTURAL_WARNING)
            if approves(person, "Keep it with no expiry?"):
                return STRUCTURAL
        elif answer.isdecimal() and 1 <= int(answer) <= LONGEST_TTL_DAYS:
            return run.expiry(int(answer))
        else:
            person.show(f"Give a number from 1 to {LONGEST_TTL_DAYS}, or {STRUCTURAL}.")


def renew(run: Run, convention: Entry, ttl: str) -> None:
    """`verified:` stays, because renewing is not verifying."""

    def change(entry: Entry) -> list[Splice]:
        return [entry.update("ttl", ttl)] if entry.id == convention.id else []

    run.record([decision_of(convention, "renewed", "person", "Renewed by a person.", ttl)])
    run.store.conventions.change(change)


def remove(run: Run, conventions: list[Entry]) -> None:
    ids = {entry.id for entry in conventions}
    run.store.conventions.change(lambda entry: [entry.removal()] if entry.id in ids else [])


def decision_of(
    convention: Entry,
    disposition: Disposition,
    decided_by: Literal["person", "expiry"],
    reason: str,
    ttl: str | None = None,
) -> Decision:
    return Decision(
        subject="convention",
        entry_id=convention.id,
        slug=convention.slug,
        text=convention.text.strip(),
        disposition=disposition,
        decided_by=decided_by,
        reason=reason,
        preference=convention["preference"],
        ttl=ttl or convention["ttl"],
    )


review = task(review_live)
