"""Deciding the clear cases by rule, and writing decisions about candidates and conventions.

The order is register, conventions, archive, candidates. Each write can be repeated, and a
candidate leaves `candidates.md` only once the archive has it, so a kill at any point loses none.
"""

from collections.abc import Sequence
from itertools import chain, count
from typing import Literal

from msgspec import Struct

from rowen.engine.dag import task
from rowen.files.edits import Splice, slug_of
from rowen.privacy.secrets import redact
from rowen.schemas.learnings import STRUCTURAL, Decision, Disposition
from rowen.schemas.runs import Value
from rowen.tasks.learnings.context import Context, Result
from rowen.tasks.learnings.entries import Entry, parse_date, render_entry
from rowen.tasks.learnings.store import is_expired
from rowen.tasks.learnings.verify import Judged, Verdicts, step_id_pattern
from rowen.text import counted


class Ruling(Struct, frozen=True):
    judged: Judged
    disposition: Disposition
    decided_by: Literal["verifier", "person"]
    reason: str
    ttl: str | None = None
    """Set when the group becomes a convention."""


class Rulings(Value, frozen=True):
    items: Sequence[Ruling]


@task
def decide_by_rule(context: Context, verdicts: Verdicts) -> Rulings:
    """A judgement call is deferred, so nothing is lost if the person never gets to it."""
    return Rulings([_ruling_for(context, judged) for judged in verdicts.judged])


def _ruling_for(context: Context, judged: Judged) -> Ruling:
    skill = f"{context.skill} as it stood on {context.today}"
    if judged.verdict == "refuted":
        reason = f"Refuted for {skill}; this covers only the claim as captured. {judged.reason}"
        return Ruling(judged, "dropped-refuted", "verifier", reason)
    if judged.verdict == "already-satisfied":
        reason = f"Already in {skill}; this holds only while that text stays. {judged.reason}"
        return Ruling(judged, "dropped-already-satisfied", "verifier", reason)
    if judged.doubt:
        return Ruling(judged, "deferred", "verifier", f"{judged.doubt} {judged.reason}")
    reason = f"Confirmed for {skill}; a preference for that skill only. {judged.reason}"
    return Ruling(judged, "adopted-X", "verifier", reason, context.expiry())


@task
def save_rulings(context: Context, rulings: Rulings) -> Result:
    if not rulings.items:
        return Result()
    # A block that someone has edited since it was read is no longer the one that was judged.
    present = {entry.id for entry in context.store.undecided()}
    decided = [
        (entry, ruling)
        for ruling in rulings.items
        for entry in ruling.judged.group.entries
        if entry.id in present
    ]
    decisions = [_candidate_decision(entry, ruling) for entry, ruling in decided]
    context.record(decisions)
    if not context.dry_run:
        _add_conventions(context, [ruling for _, ruling in decided if ruling.ttl])
        context.store.archive.add(
            [
                archive_block(context, entry, ruling.disposition, ruling.reason)
                for entry, ruling in decided
                if ruling.disposition != "deferred"
            ]
        )
        deferred = {entry.id for entry, ruling in decided if ruling.disposition == "deferred"}
        clear_candidates(context, deferred)
    return Result(decisions=decisions)


def _candidate_decision(entry: Entry, ruling: Ruling) -> Decision:
    return Decision(
        subject="candidate",
        entry_id=entry.id,
        slug=entry.slug,
        text=entry["observation"],
        verdict=ruling.judged.verdict,
        disposition=ruling.disposition,
        decided_by=ruling.decided_by,
        reason=ruling.reason,
        preference=ruling.judged.preference if ruling.ttl else None,
        ttl=ruling.ttl,
    )


def _add_conventions(context: Context, adoptions: list[Ruling]) -> None:
    """Only ever adds: a live convention is neither replaced nor renewed by a candidate."""
    existing = context.store.conventions.entries()
    slugs = {entry.slug for entry in existing}
    preferences = {entry["preference"].casefold() for entry in existing}
    blocks = []
    for ruling in adoptions:
        judged = ruling.judged
        preference = redact(judged.preference)
        if preference.casefold() in preferences:
            continue
        slug = _free_slug(judged, slugs)
        slugs.add(slug)
        preferences.add(preference.casefold())
        fields = {
            "preference": preference,
            "rationale": redact(judged.rationale),
            "verified": f"{context.today} against the {context.skill} SKILL.md oracle",
            "ttl": ruling.ttl or "",
        }
        blocks.append(render_entry(slug, fields))
    context.store.conventions.add(blocks)


def _free_slug(judged: Judged, taken: set[str]) -> str:
    names_a_step = step_id_pattern(judged.group.entries).search(judged.group.slug)
    base = slug_of(judged.preference if names_a_step else judged.group.slug)
    slugs = chain([base], (f"{base}-{number}" for number in count(2)))
    return next(slug for slug in slugs if slug not in taken)


def archive_block(context: Context, entry: Entry, disposition: Disposition, reason: str) -> str:
    fields = {"disposition": disposition, "processed": str(context.today), "reason": reason}
    return entry.with_bullets(fields)


def clear_candidates(context: Context, to_defer: set[str]) -> None:
    """Remove the candidates that the archive has, and mark the deferred ones."""
    in_archive = {entry.id for entry in context.store.archive.entries()}

    def change(entry: Entry) -> list[Splice]:
        if entry.id in in_archive:
            return [entry.removal()]
        if entry.id in to_defer and not entry.is_deferred:
            return [entry.addition({"deferred": str(context.today)})]
        return []

    context.store.candidates.change(change)


@task
def tidy_store(context: Context) -> Result:
    """Set unreadable files aside, prune expired conventions, and finish a killed run's work."""
    store = context.store
    notes = _set_aside_unknown_files(context)
    conventions = store.conventions.entries()
    expired = [entry for entry in conventions if is_expired(entry, context.today)]
    pruned = [
        convention_decision(entry, "pruned", "expiry", "Its TTL has passed.") for entry in expired
    ]
    context.record(pruned)
    if expired and not context.dry_run:
        store.conventions.remove(expired)
    notes += [
        f"The convention {entry.slug} was kept, but its ttl is not YYYY-MM-DD or {STRUCTURAL}."
        for entry in conventions
        if not parse_date(entry["ttl"]) and STRUCTURAL not in entry["ttl"].lower()
    ]
    if repeats := len(store.candidates.entries()) - len(store.undecided()):
        notes.append(f"Cleared {counted(repeats, 'candidate')} that the archive has.")
        if not context.dry_run:
            clear_candidates(context, to_defer=set())
    return Result(decisions=pruned, notes=notes)


def _set_aside_unknown_files(context: Context) -> list[str]:
    """Returns a note for each file of an unknown version. None of its entries is read."""
    notes = []
    for file in context.store.files:
        if version := file.unknown_version():
            copy = file.backup_path(version)
            if not context.dry_run:
                file.path.rename(copy)
            notes.append(
                f"{file.path.name} has the unknown schema_version {version}. It "
                f"{'would be' if context.dry_run else 'was'} set aside whole; the copy is {copy}."
            )
    return notes


@task
def renew_convention(context: Context, convention: Entry, ttl: str) -> Result:
    """`verified:` stays, because renewing is not verifying."""
    decision = convention_decision(convention, "renewed", "person", "Renewed by a person.", ttl)
    context.record([decision])
    context.store.conventions.change(
        lambda entry: [entry.update("ttl", ttl)] if entry.id == convention.id else []
    )
    return Result(decisions=[decision])


@task
def remove_convention(context: Context, convention: Entry) -> Result:
    decision = convention_decision(convention, "removed", "person", "Removed by a person.")
    context.record([decision])
    context.store.conventions.remove([convention])
    return Result(decisions=[decision])


def convention_decision(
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
