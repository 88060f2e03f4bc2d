"""Writing decisions about candidates into the store.

The order is register, conventions, archive, candidates. Each write can be repeated, and a
candidate leaves `candidates.md` only once the archive has it, so a kill at any point loses none.
"""

from itertools import chain, count
from typing import Literal

from msgspec import Struct

from rowen.engine.dag import task
from rowen.files.edits import Splice, slug_of
from rowen.privacy.secrets import redact
from rowen.schemas.learnings import Decision, Disposition
from rowen.tasks.learnings.entries import Entry, render_entry
from rowen.tasks.learnings.run import Run
from rowen.tasks.learnings.verify import Judged, step_ids_of


class Ruling(Struct):
    judged: Judged
    disposition: Disposition
    decided_by: Literal["verifier", "person"]
    reason: str
    ttl: str | None = None
    """Set when the group becomes a convention."""


def settle_rulings(run: Run, rulings: list[Ruling]) -> None:
    if not rulings:
        return
    # A block that someone has edited since it was read is no longer the one that was judged.
    present = {entry.id for entry in run.store.undecided()}
    decided = [
        (entry, ruling)
        for ruling in rulings
        for entry in ruling.judged.group.entries
        if entry.id in present
    ]
    run.record([decision_of(entry, ruling) for entry, ruling in decided])
    if run.dry_run:
        return
    add_conventions(run, [ruling for _, ruling in decided if ruling.ttl])
    run.store.archive.add(
        [
            archived(run, entry, ruling.disposition, ruling.reason)
            for entry, ruling in decided
            if ruling.disposition != "deferred"
        ]
    )
    clear_candidates(run, {e.id for e, ruling in decided if ruling.disposition == "deferred"})


def decision_of(entry: Entry, ruling: Ruling) -> Decision:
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


def add_conventions(run: Run, adoptions: list[Ruling]) -> None:
    """Only ever adds: a live convention is neither replaced nor renewed by a candidate."""
    existing = run.store.conventions.entries()
    slugs = {entry.slug for entry in existing}
    preferences = {entry["preference"].casefold() for entry in existing}
    blocks = []
    for ruling in adoptions:
        judged = ruling.judged
        preference = redact(judged.preference)
        if preference.casefold() in preferences:
            continue
        slug = free_slug(judged, slugs)
        slugs.add(slug)
        preferences.add(preference.casefold())
        fields = {
            "preference": preference,
            "rationale": redact(judged.rationale),
            "verified": f"{run.today} against the {run.report.skill} SKILL.md oracle",
            "ttl": ruling.ttl or "",
        }
        blocks.append(render_entry(slug, fields))
    run.store.conventions.add(blocks)


def free_slug(judged: Judged, taken: set[str]) -> str:
    names_a_step = step_ids_of(judged.group.entries).search(judged.group.slug)
    base = slug_of(judged.preference if names_a_step else judged.group.slug)
    slugs = chain([base], (f"{base}-{number}" for number in count(2)))
    return next(slug for slug in slugs if slug not in taken)


def archived(run: Run, entry: Entry, disposition: Disposition, reason: str) -> str:
    fields = {"disposition": disposition, "processed": str(run.today), "reason": reason}
    return entry.with_bullets(fields)


def clear_candidates(run: Run, to_defer: set[str]) -> None:
    """Remove the candidates that the archive has, and mark the deferred ones."""
    in_archive = {entry.id for entry in run.store.archive.entries()}

    def change(entry: Entry) -> list[Splice]:
        if entry.id in in_archive:
            return [entry.removal()]
        if entry.id in to_defer and not entry.is_deferred:
            return [entry.addition({"deferred": str(run.today)})]
        return []

    run.store.candidates.change(change)


settle = task(settle_rulings)
