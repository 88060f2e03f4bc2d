"""Writing decisions about candidates and conventions.

The order is register, conventions, archive, candidates. Each write can be repeated, and a
candidate leaves `candidates.md` only once the archive has it, so a kill at any point loses none.
"""

from itertools import chain, count
from typing import Literal

from rowen.engine.dag import task
from rowen.files.edits import Splice, slug_of
from rowen.privacy.secrets import redact
from rowen.schemas.learnings import STRUCTURAL, Decision, Disposition
from rowen.tasks.learnings.context import Context, Result
from rowen.tasks.learnings.entries import Entry, parse_date, render_entry
from rowen.tasks.learnings.store import is_expired
from rowen.tasks.learnings.tell import Rule, for_skill, is_own_store, stop_telling, tell
from rowen.tasks.learnings.verify import Ruling, Rulings, step_id_pattern
from rowen.text import counted


def apply_rulings(context: Context, rulings: Rulings) -> list[Result]:
    return [tell_adoptions(context, rulings), save_rulings(context, rulings)]


@task
def save_rulings(context: Context, rulings: Rulings) -> Result:
    if not rulings.items:
        return Result()
    # A block that someone has edited since it was read is no longer the one that was judged.
    present = {entry.id for entry in context.store.undecided()}
    decided = [
        (entry, ruling)
        for ruling in rulings.items
        for entry in ruling.group.entries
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


@task
def tell_adoptions(context: Context, rulings: Rulings) -> Result:
    """A store that a clone may have brought only suggests, until a person adopts."""
    present = {entry.id for entry in context.store.undecided()}
    is_own = is_own_store(context)
    rules = [
        Rule(
            ruling.group.slug,
            for_skill(context.skill or "", ruling.preference),
            ruling.rationale,
            is_told=is_own or ruling.decided_by == "person",
        )
        for ruling in rulings.items
        if ruling.ttl and any(entry.id in present for entry in ruling.group.entries)
    ]
    return Result(notes=tell(context, context.skill_root, rules))


def _candidate_decision(entry: Entry, ruling: Ruling) -> Decision:
    return Decision(
        subject="candidate",
        entry_id=entry.id,
        slug=entry.slug,
        text=entry["observation"],
        verdict=ruling.verdict,
        disposition=ruling.disposition,
        decided_by=ruling.decided_by,
        reason=ruling.reason,
        preference=ruling.preference if ruling.ttl else None,
        ttl=ruling.ttl,
    )


def _add_conventions(context: Context, adoptions: list[Ruling]) -> None:
    """Only ever adds: a live convention is neither replaced nor renewed by a candidate."""
    existing = context.store.conventions.entries()
    slugs = {entry.slug for entry in existing}
    preferences = {entry["preference"].casefold() for entry in context.conventions()}
    blocks = []
    for ruling in adoptions:
        preference = redact(ruling.preference)
        if preference.casefold() in preferences:
            continue
        slug = _free_slug(ruling, slugs)
        slugs.add(slug)
        preferences.add(preference.casefold())
        fields = {
            "preference": preference,
            "rationale": redact(ruling.rationale),
            "verified": f"{context.today} against the {context.skill} SKILL.md oracle",
            "ttl": ruling.ttl or "",
        }
        blocks.append(render_entry(slug, fields))
    context.store.conventions.add(blocks)


def _free_slug(ruling: Ruling, taken: set[str]) -> str:
    names_a_step = step_id_pattern(ruling.group.entries).search(ruling.group.slug)
    base = slug_of(ruling.preference if names_a_step else ruling.group.slug)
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
def revise_convention(context: Context, convention: Entry, ttl: str | None) -> Result:
    """Renew it until `ttl`, or else remove it. `verified:` stays: renewing is not verifying."""
    did: Disposition = "renewed" if ttl else "removed"
    decision = convention_decision(convention, did, "person", f"{did.title()} by a person.", ttl)
    context.record([decision])
    if ttl:
        context.store.conventions.change(
            lambda entry: [entry.update("ttl", ttl)] if entry.id == convention.id else []
        )
    else:
        stop_telling(context, [(convention.skill, convention["preference"])])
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
