"""A finding: its quotes in their conversations, its effect, its guards and its history."""

import re
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from rowen.debrief.agenda import merge_targets
from rowen.errors import RowenError
from rowen.findings.backtest import backtest
from rowen.guards.language import Guard, read_guards
from rowen.home.settings import read_config
from rowen.recall.context import scenes_of
from rowen.register import evidence as stored
from rowen.register.effects import load_effect
from rowen.register.guards import load_guards
from rowen.register.queries import full_id, history_by_finding, known_projects, list_findings
from rowen.register.store import Connection
from rowen.schemas.findings import EVERYWHERE, LESSON_CLASSES
from rowen.schemas.guards import Backtest, StoredGuard
from rowen.schemas.views import HistoryEntry
from rowen.web.paging import whole_number
from rowen.web.rendering import Notice, redirect, register_of, render
from rowen.web.telling import telling

PAGE_QUOTES = 10
MAX_MERGE_CHOICES, MAX_CHANGES = 100, 30
# A longer history is replayed only when the person asks, since the page would wait for it.
MAX_UNASKED_EVENTS = 5_000
CHANGES = {
    "stacked": "came up again",
    "promoted": "accepted",
    "misfiled": "dismissed",
    "weakened": "lost evidence",
}
ACTORS = {"person": "you", "harvest": "a harvest", "import": "an import"}
# The quotes say more than an event's id does.
EMPTY_REASON = re.compile(r"no reason given|(on the evidence of|new evidence, from) event .*")


class ShownGuard(NamedTuple):
    stored: StoredGuard
    rule: Guard
    result: Backtest | None


def show_finding(request: Request) -> Response:
    named, asked = request.path_params["id"], request.query_params
    register = register_of(request)
    home = register.home
    with register.read() as db:
        try:
            finding_id = full_id(db, named)
        except RowenError as error:
            raise HTTPException(HTTPStatus.NOT_FOUND, str(error)) from None
        if finding_id != named:
            return _lead_on(request, named, finding_id)
        [finding] = list_findings(db, None, None, finding_id)
        effect = load_effect(db, finding_id) if stored.may_have_been_told(db, finding_id) else None
        first_told = effect.first_told if effect else None
        is_told = bool(first_told) and telling(home, db, read_config(home), finding.project).is_on
        evidence = stored.load_evidence(db, finding_id, bool(first_told))
        broken = [one for one in evidence if one.was_told]
        only_broken = asked.get("show") == "broken"
        listed = broken if only_broken else evidence
        offset = whole_number(request, "offset")
        shown = listed[offset : offset + PAGE_QUOTES]
        guards = [one for one in load_guards(db) if one.finding_id == finding_id]
        return render(
            request,
            "finding.html.jinja",
            finding=finding,
            is_lesson=finding.class_ in LESSON_CLASSES,
            effect=effect,
            first_told=first_told,
            is_told=is_told,
            broken=broken,
            only_broken=only_broken,
            quotes=list(zip(shown, scenes_of(db, shown), strict=True)),
            total=len(listed),
            offset=offset,
            size=PAGE_QUOTES,
            guards=[_tested(db, one, asked.get("test")) for one in guards],
            projects=_other_projects(db) if finding.project == EVERYWHERE else [],
            is_suggested_everywhere=stored.is_suggested_everywhere(db, finding_id),
            max_changes=MAX_CHANGES,
            sentence=_sentence,
            merge_choices=merge_targets(db, finding)[:MAX_MERGE_CHOICES],
            history=[*map(_in_plain_words, history_by_finding(db, finding_id)[finding_id][::-1])],
        )


def _lead_on(request: Request, named: str, finding_id: str) -> Response:
    """From the start of an id, or from a merged finding. A decision's notice goes along."""
    notice = request.app.state.notices.pop(request.url.path, None)
    if not notice and not finding_id.lower().startswith(named.strip().lower()):
        notice = Notice(f"`{named}` was merged into this finding.")
    return redirect(request, f"/findings/{quote(finding_id, safe='')}", notice)


def _tested(db: Connection, guard: StoredGuard, asked_for: str | None) -> ShownGuard:
    [rule] = read_guards(guard.definition)
    if guard.id != asked_for and stored.count_events(db, guard.project) > MAX_UNASKED_EVENTS:
        return ShownGuard(guard, rule, None)
    [result] = backtest(db, guard.project, [rule], {guard.id: guard.finding_id})
    return ShownGuard(guard, rule, result)


def _other_projects(db: Connection) -> list[str]:
    return [name for name in known_projects(db) if name != EVERYWHERE]


def _sentence(reason: str) -> str:
    """Why a finding is told. One that starts with a file's name or an id keeps its case."""
    reason = reason.replace("promoted by a person", "you accepted it").replace(
        "promoted", "accepted"
    )
    return (
        f"{reason[:1].upper() if reason.partition(' ')[0].isalpha() else reason[:1]}{reason[1:]}."
    )


def _in_plain_words(entry: HistoryEntry) -> HistoryEntry:
    reason = "" if EMPTY_REASON.fullmatch(entry.reason) else entry.reason
    if entry.change == "undone":
        reason = " ".join(CHANGES.get(word, word) for word in reason.split())
    change = CHANGES.get(entry.change, entry.change)
    return HistoryEntry(entry.changed_at, ACTORS.get(entry.actor, entry.actor), change, reason)


routes = [Route("/findings/{id}", show_finding)]
