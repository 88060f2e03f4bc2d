"""The decisions that forms make, and their undo. `forms.html.jinja` has the forms.

A form says what its page saw. If that has changed since, nothing is decided.
"""

from collections.abc import Callable
from functools import partial
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from rowen.debrief.steps import (
    ACCEPTED,
    DISMISSED,
    Changed,
    Deciding,
    GuardChange,
    stored_guard,
    take_back,
)
from rowen.errors import RowenError, UsageError
from rowen.findings import decisions, guards
from rowen.register.queries import list_findings
from rowen.register.store import Connection, Register
from rowen.schemas.decisions import Decision
from rowen.schemas.findings import EVERYWHERE, Finding
from rowen.schemas.guards import StoredGuard
from rowen.text import clip, one_line
from rowen.web.rendering import Form, Notice, form_route, redirect, register_of, stamp
from rowen.web.sitting import Step, sitting_of

STALE = "That changed after the page was loaded, so nothing was saved. This is how it is now."
SUBJECT_CHARACTERS = 70

Decide = Callable[[Register, str, Form], Finding]


def _fixed(decide: Callable[..., Finding], *arguments: str) -> Decide:
    return lambda register, finding_id, _: decide(register, finding_id, *arguments)


def _with_reason(decide: Callable[[Register, str, str], Finding], usual: str = "") -> Decide:
    return lambda register, finding_id, form: decide(
        register, finding_id, form.get("reason", "").strip() or usual
    )


def _edit(register: Register, finding_id: str, form: Form, project: str | None = None) -> Finding:
    words = form.get("title"), form.get("why"), form.get("text")
    return decisions.edit(register, finding_id, *words, project or form.get("project") or None)


def _merge(register: Register, finding_id: str, form: Form) -> Finding:
    if not form.get("into", "").strip():
        raise UsageError("Choose the finding to merge it into.")
    return decisions.merge(register, [finding_id], form["into"], form.get("reason", ""))


# By the last part of the address: what it is called once it is done, and what does it.
ON_FINDINGS: dict[str, tuple[str, Decide]] = {
    "accept": ("accepted", _fixed(decisions.promote, ACCEPTED)),
    "promote": ("accepted", _with_reason(decisions.promote)),
    "keep": ("kept", _fixed(decisions.keep, "kept in a review")),
    "dismiss": ("dismissed", _fixed(decisions.misfile, DISMISSED)),
    "misfile": ("dismissed", _with_reason(decisions.misfile, decisions.NO_REASON)),
    "close": ("closed", _with_reason(decisions.close, decisions.NO_REASON)),
    "reopen": ("reopened", _with_reason(decisions.reopen)),
    "edit": ("reworded", _edit),
    "everywhere": ("accepted for everywhere", partial(_edit, project=EVERYWHERE)),
    "stay": ("kept to its project", _fixed(decisions.keep_to_project)),
    "merge": ("merged", _merge),
}
ON_GUARDS: dict[str, tuple[str, Callable[[Register, str, str], StoredGuard]]] = {
    "on": ("turned on", guards.turn_on),
    "off": ("turned off", guards.turn_off),
    "remove": ("deleted", guards.remove_guard),
}


def decide_on_finding(action: str, request: Request, form: Form) -> Response:
    finding_id, (outcome, decide) = request.path_params["id"], ON_FINDINGS[action]
    shown: list[str] = []

    def check(db: Connection) -> None:
        found = list_findings(db, None, None, finding_id)
        if [stamp(one) for one in found] != [form.get("seen")]:
            raise Changed(STALE)
        shown.append(found[0].how_to_apply or found[0].title)

    register = Deciding(register_of(request), check)
    finding = decide(register, finding_id, form)
    if form.get("project"):
        outcome = "moved"
    subject = shown[0] if action == "merge" else finding.wording.how_to_apply or shown[0]
    return _saved(request, form, outcome, subject, register.decision)


def add_rule(request: Request, form: Form) -> Response:
    if not (project := form.get("project", "").strip()):
        raise UsageError("Say which project the rule is for.")
    register = Deciding(register_of(request))
    rule = decisions.add(register, project, form.get("text", "")).wording.how_to_apply
    outcome = "added" if register.decision else "already a rule"
    return _saved(request, form, outcome, rule, register.decision)


def decide_on_guard(action: str, request: Request, form: Form) -> Response:
    guard_id, project = form.get("id", ""), form.get("project", "")
    outcome, decide = ON_GUARDS[action]
    shown: list[StoredGuard] = []

    def check(db: Connection) -> None:
        guard = stored_guard(db, project, guard_id)
        if not guard or stamp(guard) != form.get("seen"):
            raise Changed(STALE)
        shown.append(guard)

    guard = decide(Deciding(register_of(request), check), guard_id, project)
    change = GuardChange(shown[0], None if action == "remove" else guard)
    return _saved(request, form, outcome, f"the guard {guard.id}", change)


def skip(request: Request, form: Form) -> Response:
    sitting_of(request).note(Step("skipped", _page(request, form), form.get("item")))
    return redirect(request, form.get("next", ""))


def undo(request: Request, form: Form) -> Response:
    sitting = sitting_of(request)
    number = next((one for one in list(sitting.steps) if str(one) == form.get("step")), None)
    if number is None:
        raise Changed("That has been undone already, or Rowen has restarted. See `rowen undo`.")
    step = sitting.steps[number]
    try:
        if step.change:
            take_back(register_of(request), step.change)
    except Changed:
        # Or it would stand in the way of undoing the steps before it.
        sitting.forget(number)
        raise
    sitting.forget(number)
    return redirect(request, step.page, Notice(f"Undone. It is no longer {step.outcome}."))


def _saved(
    request: Request, form: Form, outcome: str, subject: str, change: Decision | GuardChange | None
) -> Response:
    step = Step(outcome, _page(request, form), form.get("item"), change)
    number = sitting_of(request).note(step) if change or step.item else None
    text = f"{outcome.capitalize()}: {clip(subject, SUBJECT_CHARACTERS)}"
    return redirect(request, form.get("next", ""), Notice(text, undo=number))


def _page(request: Request, form: Form) -> str:
    """The page that a form was on."""
    referrer = urlsplit(request.headers.get("referer", ""))
    sent_from = f"{referrer.path}?{referrer.query}".removesuffix("?")
    return form.get("page") or sent_from or form.get("next", "")


def _route(path: str, handler: Callable[[Request, Form], Response]) -> Route:
    """A refusal leads back to the form's page, and gives back what was typed."""

    def answer(request: Request, form: Form) -> Response:
        try:
            return handler(request, form)
        except RowenError as error:
            typed = one_line(form.get("text") or "")
            notice = Notice(str(error), is_error=True, typed=typed)
            return redirect(request, _page(request, form), notice)

    return form_route(path, answer)


routes = [
    *(_route(f"/findings/{{id}}/{one}", partial(decide_on_finding, one)) for one in ON_FINDINGS),
    *(_route(f"/guards/{one}", partial(decide_on_guard, one)) for one in ON_GUARDS),
    _route("/rules", add_rule),
    _route("/inbox/skip", skip),
    _route("/undo", undo),
]
