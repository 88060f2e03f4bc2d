"""The questions to a person. They come between tasks, and a task saves each answer at once."""

import re
import sys

from msgspec.structs import replace

from rowen.dialogue import Person, Terminal, approves, insist
from rowen.engine.asking import Asker
from rowen.schemas.learnings import LONGEST_TTL_DAYS, STRUCTURAL
from rowen.tasks.learnings.context import Context, Result
from rowen.tasks.learnings.entries import Entry, as_value
from rowen.tasks.learnings.promote import DraftedEdit, draft_edit, steps_to_publish, write_edit
from rowen.tasks.learnings.save import apply_rulings, revise_convention
from rowen.tasks.learnings.skill import Source, skill_names
from rowen.tasks.learnings.store import count_distinct
from rowen.tasks.learnings.verify import Ruling, Rulings, step_id_pattern, wording_fault
from rowen.text import counted

BATCH_SIZE = 7
CHOICES = {"a": "adopt", "d": "discard", "l": "later"}
STRUCTURAL_WARNING = "Warning: a structural convention never expires, so nothing will re-check it."
WITHOUT_A_TERMINAL = "`rowen learnings --unattended` applies what is safe and defers the rest."


def find_person(person: Person | None, is_needed: bool) -> Person | None:
    """With nothing to decide, a missing terminal is no error."""
    if person is None and (is_needed or sys.stdin.isatty()):
        return Terminal(WITHOUT_A_TERMINAL)
    return person


def ask_about_judgement_calls(context: Context, person: Person, rulings: Rulings) -> list[Result]:
    """Show one small batch, oldest first."""
    waiting = [ruling for ruling in rulings.items if ruling.disposition == "deferred"]
    waiting.sort(key=lambda ruling: min(entry.captured_on for entry in ruling.group.entries))
    batch, rest = waiting[:BATCH_SIZE], waiting[BATCH_SIZE:]
    results = [Result(not_reached=sum(count_distinct(each.group.entries) for each in rest))]
    if batch:
        person.show(f"{counted(len(batch), 'judgement call')} for you:")
    for number, ruling in enumerate(batch, 1):
        person.show(describe(number, ruling))
    for number, ruling in enumerate(batch, 1):
        answer = person.choose(f"\n{number}. {ruling.group.slug}?", CHOICES)
        if answer != "l":
            decided = (adopt if answer == "a" else discard)(context, person, ruling)
            results += apply_rulings(context, Rulings([decided]))
    return results


def review_conventions(context: Context, person: Person) -> list[Result]:
    results = []
    question = "Numbers to remove or renew (Enter to go on)"
    while live := context.store.live_conventions(context.today):
        if not (chosen := _pick(person, live, question)):
            break
        for entry in chosen:
            answer = person.choose(f"{entry.slug}:", {"r": "renew", "x": "remove", "k": "keep"})
            if answer != "k":
                ttl = _ask_ttl(context, person) if answer == "r" else None
                results.append(revise_convention(context, entry, ttl))
    return results


def promote_conventions(
    context: Context, person: Person | None, source: Source, asker: Asker
) -> list[Result]:
    """A dry run has no person to choose, so it drafts an edit for each of the skill's."""
    names = skill_names(source.folder)
    chosen = [one for one in context.store.live_conventions(context.today) if one.is_for(*names)]
    if not chosen:
        return [Result(notes=["There is no live convention to promote."])]
    if person:
        chosen = _pick(person, chosen, "Numbers to promote into the skill (Enter for none)")
    results = []
    for convention in chosen:
        result = draft_edit(convention, source, asker)
        if person and isinstance(result, DraftedEdit):
            [edit] = result.edits
            person.show(f"\n{edit.diff}\n\nRisk: {edit.risk}. {edit.risk_reason}")
            if approves(person, f"Write this edit to {edit.path}?"):
                result = write_edit(context, result)
        results.append(result)
    if any(edit.written for result in results for edit in result.edits):
        results.append(Result(next_steps=steps_to_publish(source)))
    return results


def describe(number: int, ruling: Ruling) -> str:
    lines = [f"\n{number}. {ruling.group.slug} ({ruling.verdict})"]
    for entry in ruling.group.entries:
        lines += [f"observed: {entry['observation']}", f"evidence: {entry['evidence'] or '-'}"]
    lines += [f"verifier: {ruling.verdict_reason}", f"yours to decide: {ruling.doubt}"]
    if live := ruling.group.convention:
        lines.append(f"live convention {live.slug}: {live['preference']}")
    if ruling.preference:
        lines.append(f"would become: {ruling.preference}")
    return "\n   ".join(lines)


def adopt(context: Context, person: Person, ruling: Ruling) -> Ruling:
    step_ids = step_id_pattern(ruling.group.entries)
    first = ruling.group.entries[0]
    preference = ruling.preference or first["observation"]
    rationale = ruling.rationale or first["evidence"]
    return replace(
        ruling,
        preference=_ask_wording(person, "Preference", preference, step_ids),
        rationale=_ask_wording(person, "Rationale", rationale, step_ids),
        ttl=_ask_ttl(context, person),
        disposition="adopted-X",
        decided_by="person",
        reason=f"Adopted by a person, as a preference for {context.skill} only.",
    )


def discard(context: Context, person: Person, ruling: Ruling) -> Ruling:
    why = insist(person, "Why, and how widely does that hold?")
    reason = f"Discarded by a person, for {context.skill} and this candidate only. {why}"
    return replace(ruling, disposition="discarded", decided_by="person", reason=reason)


def _ask_wording(person: Person, what: str, default: str, step_ids: re.Pattern[str]) -> str:
    while fault := wording_fault(wording := as_value(person.write(what, default)), step_ids):
        person.show(fault)
    return wording


def _pick(person: Person, conventions: list[Entry], question: str) -> list[Entry]:
    numbered = {str(number): entry for number, entry in enumerate(conventions, 1)}
    person.show("\nLive conventions:")
    for number, entry in numbered.items():
        person.show(f"{number}. {entry.slug} (ttl {entry['ttl']}): {entry['preference']}")
    while True:
        numbers = re.findall(r"[^\s,;.]+", person.write(question))
        if all(number in numbered for number in numbers):
            return [numbered[number] for number in dict.fromkeys(numbers)]
        person.show(f"Give numbers from 1 to {len(numbered)}.")


def _ask_ttl(context: Context, person: Person) -> str:
    """Only a person can make a convention structural, so that it never expires."""
    while True:
        answer = person.write(f"TTL in days, or {STRUCTURAL}", str(context.ttl_days)).lower()
        if answer == STRUCTURAL:
            person.show(STRUCTURAL_WARNING)
            if approves(person, "Keep it with no expiry?"):
                return STRUCTURAL
        elif answer.isdecimal() and 1 <= int(answer) <= LONGEST_TTL_DAYS:
            return context.expiry(int(answer))
        else:
            person.show(f"Give a number from 1 to {LONGEST_TTL_DAYS}, or {STRUCTURAL}.")
