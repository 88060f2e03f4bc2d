"""Forgetting across the whole home: register, backups, caches, search index and exports."""

import shutil
from collections.abc import Mapping

from rowen import clock
from rowen.errors import RowenError
from rowen.findings.lifecycle import PERSON, Findings
from rowen.findings.publishing import export_active, selecting
from rowen.findings.recorded import recorded_wording
from rowen.home.locks import hold
from rowen.register import forgetting
from rowen.register.candidates import candidates_filed_under, save_candidates
from rowen.register.forgetting import Forgotten, Target
from rowen.register.store import Connection, Register
from rowen.register.turns import mark_unread, taught_turns
from rowen.schemas.findings import RECORDED, Wording
from rowen.text.rules import stated_rule
from rowen.text.similarity import terms

HARVEST_WAIT_SECONDS = 10
WORST_WORDED_FIRST = ("similarity", "detector", "model")


def session_named(register: Register, start: str) -> str:
    """The one session whose id is `start` or begins with it."""
    with register.read() as db:
        ids = forgetting.sessions_starting_with(db, start)
    if start in ids:
        return start
    if start and not ids:
        raise RowenError(f"No session's id starts with {start!r}. The table `sessions` lists them.")
    if len(ids) > 1 or not start:
        raise RowenError(f"{len(ids)} sessions have an id that starts with {start!r}; name one.")
    return ids[0]


def preview(register: Register, target: Target) -> Forgotten:
    with register.read() as db:
        counts = forgetting.mark_for_deletion(db, target)
    if target.project and not (counts.sessions or counts.findings):
        raise RowenError(f"The register has nothing of a project called {target.project}.")
    return counts


def forget(register: Register, target: Target) -> Forgotten:
    home = register.home
    with hold(home, "harvest", HARVEST_WAIT_SECONDS), hold(home, "index", HARVEST_WAIT_SECONDS):
        # Copies go first: after a crash, the same command must still find what to forget.
        _remove_copies(register)
        with selecting(register, rebuild=True) as db:
            forgotten = forgetting.mark_for_deletion(db, target)
            _delete_and_reword(db, target)
        _remove_copies(register)
        export_active(register)
    return forgotten


def _delete_and_reword(db: Connection, target: Target) -> None:
    gone, weakened = forgetting.marked_findings(db)
    findings, affected = Findings(db, PERSON), {*gone, *weakened}
    # A merged finding's wording may have come from any of its heir's evidence.
    for finding in findings.by_id.values():
        if finding.merged_into and (heir := findings.get(finding.id)) and heir.id in affected:
            gone.add(finding.id)
    weakened = [finding_id for finding_id in weakened if finding_id not in gone]
    turns_before = taught_turns(db, weakened)
    forgetting.delete_marked(db, target, gone, clock.now())
    _unlearn(db, turns_before)
    _reword(db, weakened)


def _unlearn(db: Connection, turns_before: Mapping[str, str]) -> None:
    """A model words a lesson from all its turns, so the wording may hold a forgotten one's details.

    Such a lesson goes back to its remaining quotes, until a model has read their turns again.
    """
    turns_left = taught_turns(db, list(turns_before))
    for finding_id, before in turns_before.items():
        forgotten = set(terms(before)) - set(terms(turns_left.get(finding_id, "")))
        own = [one for one in candidates_filed_under(db, [finding_id]) if one.origin == "model"]
        if any(forgotten.intersection(terms(one.wording.how_to_apply)) for one in own):
            for one in own:
                one.cause = f"turn:{one.event_id}"
                one.wording = Wording(
                    one.quote, "A person said this.", one.quote, instructive=False
                )
            save_candidates(db, own)
            mark_unread(db, [one.event_id for one in own])


def _reword(db: Connection, finding_ids: list[str]) -> None:
    """Word findings from their remaining evidence. A person's own words stay."""
    findings = Findings(db, PERSON)
    left = candidates_filed_under(db, finding_ids)
    left.sort(key=lambda one: (WORST_WORDED_FIRST.index(one.origin), one.confidence))
    best = {one.finding_id: one for one in left}
    for finding_id, candidate in best.items():
        finding = findings.by_id[finding_id or ""]
        if finding.tier != "human-reviewed":
            finding.wording, finding.cause = candidate.wording, candidate.cause
        findings.changed(finding, "weakened", "some of its evidence was forgotten")
    # A recorded rule has evidence that no extractor proposed.
    for finding_id, quote in forgetting.recorded_quotes(db, finding_ids).items():
        finding = findings.by_id[finding_id]
        if finding_id not in best and finding.tier != "human-reviewed":
            rule = stated_rule(quote, [quote])
            finding.wording = recorded_wording(rule.line if rule else quote, quote)
            finding.cause = f"{RECORDED}{finding_id}"
            findings.changed(finding, "weakened", "some of its evidence was forgotten")
    findings.save()


def _remove_copies(register: Register) -> None:
    """Cached results cannot be traced to their sessions, so all of them go."""
    home = register.home
    # The firings' logs wait for the commit, which takes in those that are not forgotten.
    # The others hold nothing of any session, and `init` and `doctor` need them.
    kept = (home.firings, home.origins, home.hooks_ran, home.refused_servers)
    fed = (path for path in home.feed.glob("*") if path not in kept)
    for path in (home.backups, home.model_cache, home.task_cache, home.spool, *fed):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    home.report.unlink(missing_ok=True)
    home.remove_search_index()
    for killed_write in register.home.path.rglob(".*.tmp"):
        killed_write.unlink(missing_ok=True)
