"""Harvest now. A model is called only after its price has been shown."""

import threading

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from rowen import clock
from rowen.home import Home
from rowen.home.cadence import stamp_file
from rowen.home.settings import NO_MODEL, Models, load_settings
from rowen.register.reports import load_spend
from rowen.register.selection import count_waiting
from rowen.web.harvester import Job
from rowen.web.rendering import Form, Notice, form_route, redirect, register_of, render
from rowen.web.sitting import sitting_of

STEPS = {
    "Reading": "Reading transcripts",
    "Detecting": "Looking for repeats and errors",
    "Extracting": "Preparing text for the model",
}
STALE_PRICE = "That price is out of date, so nothing was spent. Ask for the price again."
STARTING = threading.Lock()


def harvest_page(request: Request) -> Response:
    register = register_of(request)
    home, job = register.home, sitting_of(request).job
    is_running = bool(job and job.is_running())
    with register.read() as db:
        spend, waiting = load_spend(db), sum(count_waiting(db).values())
    return render(
        request,
        "harvest.html.jinja",
        job=job,
        is_running=is_running,
        summary=job.summary() if job and not is_running else None,
        steps=STEPS,
        models=_models(home),
        last_harvest=clock.modified_at(stamp_file(home)),
        spend=spend,
        waiting=waiting,
    )


def progress(request: Request) -> Response:
    """The part of the page that its script asks for again and again."""
    job = sitting_of(request).job
    if not (job and job.is_running()):
        return Response(status_code=204)
    return render(request, "harvest-progress.html.jinja", job=job, steps=STEPS)


def start(request: Request, form: Form) -> Response:
    """`priced` names the dry run whose price was agreed to. Without it, no model is called."""
    home, folder = register_of(request).home, form.get("folder", "").strip().strip("\"'")
    with STARTING:
        latest, models = sitting_of(request).job, _models(home)
        if latest and latest.is_running():
            return _refuse(request, "A harvest is running already.")
        if "\0" in folder:
            return _refuse(request, "That is not the name of a folder.")
        if "priced" not in form:
            is_pricing = bool(models and form.get("do") == "price")
            job = Job(home, folder, models if is_pricing else None, is_pricing)
        elif latest and latest.is_price_of(form["priced"], models):
            job = Job(home, latest.folder, models, is_pricing=False)
        else:
            return _refuse(request, STALE_PRICE)
        sitting_of(request).job = job
    return redirect(request, "/harvest")


def stop(request: Request, form: Form) -> Response:
    if job := sitting_of(request).job:
        job.stop()
    return redirect(request, "/harvest")


def _models(home: Home) -> Models | None:
    models = load_settings(home).models
    return None if models.fast == NO_MODEL else models


def _refuse(request: Request, why: str) -> Response:
    return redirect(request, "/harvest", Notice(why, is_error=True))


routes = [
    Route("/harvest", harvest_page),
    Route("/harvest/progress", progress),
    form_route("/harvest/start", start),
    form_route("/harvest/stop", stop),
]
