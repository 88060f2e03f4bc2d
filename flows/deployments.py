"""The flows on a schedule. Each run is a process of its own, which ends when `serve` does."""

import os
from collections.abc import Callable
from inspect import unwrap
from pathlib import Path

import msgspec

from rowen import clock
from rowen.engine.deploying import Deployment, Deployments, Outcome, outcome
from rowen.engine.runners import task_runner
from rowen.engine.server import connected, own_server, reaching, users_server
from rowen.errors import RowenError
from rowen.files import write_atomically
from rowen.flows.start import check_options
from rowen.home import Home
from rowen.home.cadence import expect_every
from rowen.home.locks import hold
from rowen.home.schedule import Schedule, on_cron, password_file, serving, serving_file
from rowen.home.settings import load_settings
from rowen.schemas.harvest import Options, Summary
from rowen.tasks.harvest.discover import make_filter
from rowen.tasks.harvest.workers import follow_parent

WEEKLY = "0 10 * * 1"
SERVE_LOCK_WAIT_SECONDS = 2

Describe = Callable[[Summary], str]
"""Reports a harvest's problems to the user, and returns a line that the server may keep."""


def serve(
    options: Options,
    schedule: Schedule,
    *,
    describe: Describe,
    announce: Callable[[str], None],
    lessons_repo: str | None = None,
    api_url: str | None = None,
    port: int = 0,
) -> None:
    """Run the deployments until stopped, on the server at `api_url` or on one of its own."""
    home = Home(options.home)
    options = settled(options, home, schedule)
    deployments = [harvest_deployment(options, schedule, describe)]
    if lessons_repo:
        deployments.append(lessons_deployment(lessons_repo, options))
    with hold(home, "serve", SERVE_LOCK_WAIT_SECONDS):
        serving_file(home).unlink(missing_ok=True)
        server = users_server(home, api_url) if api_url else own_server(home, port)
        with server as address, connected() as client:
            ours = Deployments(client, home)
            with ours.registered(deployments):
                expect_every(home, schedule.hours)
                write_atomically(serving_file(home), msgspec.json.encode(address))
                for deployment in deployments:
                    announce(f"{deployment.flow_name}/{ours.name}: {deployment.schedule}.")
                if address.is_own_server:
                    ui = address.api_url.removesuffix("/api")
                    announce(f"Prefect's UI is at {ui}; its password is in {password_file(home)}")
                ours.work(announce)


def backfill(home: Home, since: str) -> str:
    """Queue a run of the harvest's deployment with `since`, and return the run's name."""
    moment = clock.parse_moment(since)
    if not (address := serving(home)):
        raise RowenError(
            f"`rowen serve` is not running for {home.path}. Use `rowen harvest --since` instead."
        )
    with reaching(home, address), connected() as client:
        return Deployments(client, home).queue("harvest", since=f"{moment:%Y-%m-%dT%H:%M:%SZ}")


def settled(options: Options, home: Home, schedule: Schedule) -> Options:
    """Options that are checked now, not hours later, and that hold in any working directory."""
    check_options(options)
    settings = load_settings(home, options.model, options.budget)
    paths = make_filter(options, settings).roots
    for path in paths:
        if not os.path.exists(path):
            raise RowenError(f"{path} does not exist. Name a transcript, or a folder above some.")
    task_runner(options.dask, settings.models.concurrency)
    project = options.project or ("." if options.managed else None)
    if project and project not in settings.projects.aliases:
        project = Path(project).expanduser().resolve()
    return msgspec.structs.replace(
        options, paths=paths, project=project, home=home.path, cadence_hours=schedule.hours
    )


def harvest_deployment(options: Options, schedule: Schedule, describe: Describe) -> Deployment:
    def scheduled_harvest(since: str | None = None) -> Outcome:
        """Harvest what is new. With `since` (a date, an ISO time or an age), backfill."""
        follow_parent()
        from rowen.flows.harvest import harvest

        # Unwrapped, so that its tasks belong to this run and not to a run inside it.
        summary = unwrap(harvest)(**msgspec.structs.asdict(options) | {"since": since})
        return outcome(describe(summary), has_failed=bool(summary.failures))

    return Deployment("harvest", scheduled_harvest, schedule, runs_at_start=not schedule.cron)


def lessons_deployment(repo: str, options: Options) -> Deployment:
    from rowen.tasks.lessons.repository import Repository

    project = str(Repository(repo).root)

    def scheduled_lessons(since: str | None = None) -> Outcome:
        """Draft lessons from the commits since the marker, or since a commit or a date."""
        follow_parent()
        from rowen.flows.lessons import lessons

        report = unwrap(lessons)(
            project,
            since,
            trigger="weekly schedule",
            model=options.model,
            budget=options.budget,
            home=options.home,
        )
        return outcome(f"{report.outcome} {report.pull_request or ''}".strip())

    return Deployment("lessons", scheduled_lessons, on_cron(WEEKLY))
