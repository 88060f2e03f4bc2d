"""Bringing the register in line with what the detectors find now.

A finding that a person has had a say on is left alone, and so is its evidence.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from rowen.findings.grouping import best_worded, is_enough
from rowen.findings.lifecycle import Findings
from rowen.register import findings as stored
from rowen.register.candidates import (
    candidates_citing,
    candidates_filed_under,
    delete_candidates,
    identity,
    save_candidates,
    untaught_by_model,
)
from rowen.register.sessions import by_session
from rowen.register.store import Connection
from rowen.schemas.findings import SUGGESTED, Candidate, occurrence_key


class Revision(NamedTuple):
    """How stored candidates differ from fresh ones."""

    updated: list[Candidate]
    """Filed as before, with fresh words."""
    removed: list[Candidate]
    replacements: list[Candidate]
    """To be filed anew, in the place of removed ones."""


def _compare(
    old: Sequence[Candidate], fresh: Sequence[Candidate], decided: Collection[str]
) -> Revision:
    """`old` is what the detectors said of some events before, and `fresh` what they say now."""
    # Of two with one identity, the first that passed its checks counts.
    ordered = sorted(fresh, key=lambda candidate: candidate.outcome is not None)
    by_identity = {tuple(identity(one)): one for one in reversed(ordered)}
    revision = Revision([], [], [])
    for before in old:
        now = by_identity.get(tuple(identity(before)))
        if before.outcome in ("noise", "leak") or before == now:
            continue
        if before.finding_id in decided:
            # Under its new name, the cause still leads to the finding that a person decided on.
            if now and now.cause not in ("", before.cause):
                revision.updated.append(replace(before, cause=now.cause))
        elif now and before.finding_id and now.cause == before.cause and not now.outcome:
            filed = replace(now, outcome=before.outcome, finding_id=before.finding_id)
            if filed != before:
                revision.updated.append(filed)
        else:
            revision.removed.append(before)
            revision.replacements.extend([now] if now else [])
    return revision


def revise_candidates(
    db: Connection, event_ids: Sequence[str], fresh: Sequence[Candidate]
) -> list[Candidate]:
    """Update or remove what the detectors said of some events; return the replacements."""
    if not event_ids:
        return []
    cited, decided = candidates_citing(db, event_ids), stored.decided_ids(db)
    updated, removed, replacements = _compare(
        [one for one in cited if one.origin == "detector"], fresh, decided
    )
    delete_candidates(db, removed)
    save_candidates(db, updated)
    # One occurrence may rest on several candidates, of a model or of another class.
    lost = {tuple(identity(one)) for one in removed}
    kept = [one for one in cited if one.finding_id and tuple(identity(one)) not in lost]
    held = {occurrence_key(one) for one in kept}
    unheld = [occurrence_key(one) for one in removed if one.finding_id]
    stored.delete_occurrences(db, [key for key in unheld if key not in held])
    reworded = [one for one in updated if one.finding_id not in decided]
    by_model = {occurrence_key(one) for one in kept if one.origin == "model"}
    stored.requote_occurrences(db, [one for one in reworded if occurrence_key(one) not in by_model])
    stored.mark_outdated(db, {one.finding_id for one in (*removed, *reworded) if one.finding_id})
    return replacements


def drop_untaught(db: Connection) -> None:
    """Remove what a model made of turns that no longer teach. Detectors are simply run again."""
    if untaught := untaught_by_model(db):
        decided = stored.decided_ids(db)
        removed = [one for one in untaught if one.finding_id not in decided]
        delete_candidates(db, removed)
        stored.delete_occurrences(db, [occurrence_key(one) for one in removed if one.finding_id])
        stored.mark_outdated(db, {one.finding_id for one in removed if one.finding_id})


def revise_findings(findings: Findings) -> int:
    """Reword or withdraw the findings whose evidence has changed; return how many went."""
    db = findings.db
    if not (outdated := stored.outdated_ids(db)):
        return 0
    findings.save()
    decided, lineages = stored.decided_ids(db), by_session(db, "lineage_id")
    heirs = {found.id: found for found in map(findings.get, outdated) if found}
    evidence = defaultdict(list)
    for candidate in candidates_filed_under(db, list(heirs)):
        evidence[candidate.finding_id].append(candidate)
    withdrawn = []
    for finding in (found for found in heirs.values() if found.id not in decided):
        # A like turn adds to a finding, but cannot uphold one. Suggestions are revised elsewhere.
        own = [one for one in evidence[finding.id] if one.origin != "similarity"]
        if not own and evidence[finding.id] and finding.cause.startswith(SUGGESTED):
            continue
        if not own:
            withdrawn.append((finding, "this version of Rowen finds no evidence of it"))
        elif finding.tier != "automatic":
            continue
        elif not is_enough(own, lineages):
            withdrawn.append((finding, "this version of Rowen finds it in one session only"))
        elif (wording := best_worded(own).wording) != finding.wording:
            finding.wording = wording
            findings.changed(finding, "reworded", "the detectors now word it differently")
    for finding, reason in withdrawn:
        findings.withdraw(finding, reason)
    stored.clear_outdated(db)
    return len(withdrawn)
