"""The Inbox: what needs a decision, a short round at a time."""

from collections import Counter

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from rowen.debrief.agenda import add_offers, add_scenes, merge_targets, needing_a_decision
from rowen.feed.text import MAX_LINE_CHARACTERS
from rowen.register.agenda import latest_occurrences
from rowen.register.queries import known_projects
from rowen.schemas.debrief import Topic
from rowen.web.rendering import Form, form_route, redirect, register_of, render, url
from rowen.web.sitting import sitting_of
from rowen.web.telling import has_hooks

MAX_MERGE_TARGETS = 30
MAX_QUOTES = 4


def show_inbox(request: Request) -> Response:
    project, asked = request.query_params.get("project") or None, request.query_params.get("item")
    register, sitting = register_of(request), sitting_of(request)
    with register.read() as db:
        everything = needing_a_decision(db)
        waiting = {
            finding.id: (need, finding)
            for need, finding in everything
            if project in (None, finding.project)
        }
        items = sitting.round_of(project, list(waiting))
        outcomes = {item: done for item in items if (done := sitting.outcomes.get(item))}
        left = [item for item in items if item not in outcomes]
        if asked in waiting and asked not in items:
            left.insert(0, asked)
        # One that was decided on may wait again, as when a guard has since been drafted for it.
        skipped = [item for item, done in outcomes.items() if done == "skipped"]
        values: dict[str, object] = {
            "project": project,
            "counts": Counter(finding.project for _, finding in everything),
            "queue": [waiting[item] for item in left],
            "outcomes": Counter(outcomes.values()),
            "more": len(waiting.keys() - {*skipped, *left}),
            "undo": sitting.latest_in_inbox(),
        }
        if not left:
            values |= {"has_hooks": has_hooks(register.home, db), "known": known_projects(db)}
            return render(request, "inbox_end.html.jinja", 200, **values)
        at = left.index(asked) if asked in left else 0
        need, finding = waiting[left[at]]
        topic = Topic(finding)
        add_scenes(db, [topic])
        if need == "guard":
            add_offers(db, [topic])
        latest = latest_occurrences(db, [finding.id], MAX_QUOTES)[finding.id]
        targets = merge_targets(db, finding)[:MAX_MERGE_TARGETS]
    values |= {"at": at, "need": need, "topic": topic, "latest": latest, "targets": targets}
    return render(request, "inbox_item.html.jinja", 200, longest=MAX_LINE_CHARACTERS, **values)


def start_round(request: Request, form: Form) -> Response:
    project = form.get("project") or None
    sitting_of(request).end_round(project)
    return redirect(request, url("/inbox", project=project))


routes = [
    Route("/", lambda request: redirect(request, "/inbox")),
    Route("/inbox", show_inbox),
    form_route("/inbox/more", start_round),
]
