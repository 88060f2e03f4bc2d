"""From verdicts to decisions: the clear ones by rule, and the judgement calls by a person."""

import re

from msgspec.structs import replace

from rowen.dialogue import Person, insist
from rowen.engine.dag import task
from rowen.tasks.learnings.conventions import ask_ttl
from rowen.tasks.learnings.entries import as_value
from rowen.tasks.learnings.run import Run
from rowen.tasks.learnings.settle import Ruling, settle_rulings
from rowen.tasks.learnings.store import count_distinct
from rowen.tasks.learnings.verify import Judged, fault_in, step_ids_of
from rowen.text import counted

BATCH_SIZE = 7
CHOICES = {"a": "adopt", "d": "discard", "l": "later"}


def rule_on(run: Run, judged: list[Judged]) -> list[Ruling]:
    """A judgement call is deferred, so it is safe if the person never gets to it."""
    return [ruling_for(run, each) for each in judged]


def ruling_for(run: Run, judged: Judged) -> Ruling:
    skill = f"{run.report.skill} as it stood on {run.today}"
    if judged.verdict == "refuted":
        reason = f"Refuted for {skill}; this covers only the claim as captured. {judged.reason}"
        return Ruling(judged, "dropped-refuted", "verifier", reason)
    if judged.verdict == "already-satisfied":
        reason = f"Already in {skill}; this holds only while that text stays. {judged.reason}"
        return Ruling(judged, "dropped-already-satisfied", "verifier", reason)
    if judged.doubt:
        return Ruling(judged, "deferred", "verifier", f"{judged.doubt} {judged.reason}")
    reason = f"Confirmed for {skill}; a preference for that skill only. {judged.reason}"
    return Ruling(judged, "adopted-X", "verifier", reason, run.expiry())


def ask_about_judgement_calls(run: Run, person: Person, rulings: list[Ruling]) -> None:
    """Show one small batch, oldest first, and save each answer as it is given."""
    waiting = [ruling.judged for ruling in rulings if ruling.disposition == "deferred"]
    waiting.sort(key=lambda judged: min(entry.captured_on for entry in judged.group.entries))
    batch = waiting[:BATCH_SIZE]
    run.report.not_reached += sum(
        count_distinct(each.group.entries) for each in waiting[BATCH_SIZE:]
    )
    if batch:
        person.show(f"{counted(len(batch), 'judgement call')} for you:")
    for number, judged in enumerate(batch, 1):
        person.show(describe(number, judged))
    for number, judged in enumerate(batch, 1):
        answer = person.choose(f"\n{number}. {judged.group.slug}?", CHOICES)
        if answer != "l":
            ruling = (adopt if answer == "a" else discard)(run, person, judged)
            settle_rulings(run, [ruling])


def describe(number: int, judged: Judged) -> str:
    lines = [f"\n{number}. {judged.group.slug} ({judged.verdict})"]
    for entry in judged.group.entries:
        lines += [f"observed: {entry['observation']}", f"evidence: {entry['evidence'] or '-'}"]
    lines += [f"verifier: {judged.reason}", f"yours to decide: {judged.doubt}"]
    if live := judged.group.convention:
        lines.append(f"live convention {live.slug}: {live['preference']}")
    if judged.preference:
        lines.append(f"would become: {judged.preference}")
    return "\n   ".join(lines)


def adopt(run: Run, person: Person, judged: Judged) -> Ruling:
    step_ids = step_ids_of(judged.group.entries)
    first = judged.group.entries[0]
    worded = replace(
        judged,
        preference=ask_wording(
            person, "Preference", judged.preference or first["observation"], step_ids
        ),
        rationale=ask_wording(person, "Rationale", judged.rationale or first["evidence"], step_ids),
    )
    reason = f"Adopted by a person, as a preference for {run.report.skill} only."
    return Ruling(worded, "adopted-X", "person", reason, ask_ttl(run, person))


def discard(run: Run, person: Person, judged: Judged) -> Ruling:
    why = insist(person, "Why, and how widely does that hold?")
    reason = f"Discarded by a person, for {run.report.skill} and this candidate only. {why}"
    return Ruling(judged, "discarded", "person", reason)


def ask_wording(person: Person, what: str, default: str, step_ids: re.Pattern[str]) -> str:
    while fault := fault_in(wording := as_value(person.write(what, default)), step_ids):
        person.show(fault)
    return wording


decide = task(rule_on)
ask_person = task(ask_about_judgement_calls)
