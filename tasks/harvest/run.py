"""One harvest's state, from taking the run lock to letting it go. Imports no Prefect."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING

from rowen import clock
from rowen.errors import RowenError
from rowen.findings.lifecycle import Findings
from rowen.findings.publishing import is_export_stale, refresh_active
from rowen.findings.selection import project_directories
from rowen.home import Home
from rowen.home.cadence import record_cadence
from rowen.home.locks import hold
from rowen.home.settings import NO_MODEL, Settings, load_settings
from rowen.privacy.leaks import LeakCheck
from rowen.projects import find_project, identify_folder
from rowen.register.sessions import misplaced
from rowen.register.store import Register
from rowen.register.transcripts import load_transcripts
from rowen.schemas.harvest import Options, Progress, Summary
from rowen.tasks.harvest.admission import within_reach
from rowen.tasks.harvest.discover import (
    Unread,
    find_transcripts,
    find_unread,
    require_transcripts,
)
from rowen.tasks.harvest.folders import named_roots, usual_folders
from rowen.tasks.harvest.guard import guard
from rowen.tasks.harvest.pending import Reach, pending_compactions, pending_events, unconsolidated

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from rowen.tasks.harvest.managed import Harness
    from rowen.tasks.harvest.reading import Reading

RUN_LOCK_WAIT_SECONDS = 10


class Run:
    """What a harvest's steps share. Not a dataclass, so that Prefect does not look inside."""

    def __init__(
        self, options: Options, settings: Settings, reach: Reach, register: Register
    ) -> None:
        self.options = options
        self.settings = settings
        self.reach = reach
        self.register = register
        self.run_id = uuid.uuid4().hex
        self.started_at = clock.now()
        self.leaks = LeakCheck(settings.privacy.private_tokens)
        self.has_model = settings.models.fast != NO_MODEL
        self.summary = Summary(
            model=settings.models.fast if self.has_model else None, dry_run=options.dry_run
        )
        self.progress: Progress = lambda *_: None
        self.reading: Reading | None = None
        self.workers: Executor | None = None
        self.harness: Harness | None = None
        self.identify_folder = cache(identify_folder)
        self._sessions: set[str] = set()
        self._upserted: dict[str, str] = {}

    def count_session(self, session_id: str) -> None:
        self._sessions.add(session_id)
        self.summary.sessions = len(self._sessions)

    def count_upserts(self, findings: Findings) -> None:
        self._upserted |= {found.id: found.class_ for found in findings.touched.values()}
        self.summary.findings_upserted = len(self._upserted)
        self.summary.compact_delta_findings = list(self._upserted.values()).count("compact-delta")

    def manage(self, harness: "Harness") -> None:
        """Confine the run to a goal harness's marked sessions."""
        harness.prepare(self.register, self.summary)
        self.harness, self.leaks = harness, harness.leaks
        self.reach = replace(self.reach, roots=harness.roots(), project=None)

    def discover(self) -> list[Unread]:
        with self.register.read() as db:
            known = load_transcripts(db)
        found = find_transcripts(self.reach.roots or usual_folders(), known, self.summary.failures)
        if not (self.harness or self.summary.failures):
            require_transcripts(self.reach.roots, {*found, *known})
        unread = find_unread(found, known, self.summary.failures)
        return within_reach(unread, self.reach, self.register, self.identify_folder)

    def has_work(self) -> bool:
        """Whether there is more to do than refreshing the export."""
        is_asked = self.reading or self.reach.since or self.options.dry_run
        return bool(is_asked) or self.has_stored_work()

    def has_stored_work(self) -> bool:
        reach = self.reach
        with self.register.read() as db:
            if misplaced(db, reach.config) or pending_events(db, reach, "detector"):
                return True
            if unconsolidated(db, reach, "detector") or (
                self.harness and self.harness.has_news(db)
            ):
                return True
            return self.has_model and bool(
                pending_events(db, reach, "model")
                or pending_compactions(db, reach)
                or unconsolidated(db, reach, "model")
            )

    def rule_directories(self) -> list[str]:
        with self.register.read() as db:
            return sorted(chain(*project_directories(db).values()))

    def finish_idle(self) -> Summary:
        with self.register.read() as db:
            self.summary.active_issues_refreshed = is_export_stale(db, self.register)
        if self.summary.active_issues_refreshed:
            refresh_active(self.register)
        return self.summary


@contextmanager
def open_run(options: Options, may_start_processes: bool = False) -> Iterator[Run]:
    """Take the run lock, find what is unread, and start reading it."""
    guard(options)
    home = Home(options.home)
    settings = load_settings(home, options.model, options.budget)
    reach = reach_of(options, settings)
    harness = None
    if options.managed:
        from rowen.tasks.harvest.managed import Harness

        harness = Harness(options, settings)
    with ExitStack() as stack:
        if options.dry_run:
            register = stack.enter_context(scratch_copy(home))
        else:
            stack.enter_context(hold(home, "harvest", RUN_LOCK_WAIT_SECONDS))
            register = Register(home)
        run = Run(options, settings, reach, register)
        if harness:
            run.manage(harness)
        if unread := run.discover():
            from rowen.tasks.harvest.reading import Reading
            from rowen.tasks.harvest.workers import workers_for

            if may_start_processes:
                run.workers = workers_for(sum(item.unread_bytes for item in unread))
            if run.workers:
                stack.callback(run.workers.shutdown, cancel_futures=True)
            run.reading = Reading(unread, run.workers)
        yield run
        if not options.dry_run:
            if harness:
                harness.write_back(register, run.summary, "model" if run.has_model else "detector")
            record_cadence(home, options.cadence_hours)


def reach_of(options: Options, settings: Settings) -> Reach:
    project = os.fspath(options.project) if options.project else None
    if project and project not in settings.projects.aliases:
        if not os.path.isdir(os.path.expanduser(project)):
            raise RowenError(f"--project {project} is neither a folder nor a configured alias.")
        project = find_project(project, settings.projects)
    return Reach(
        named_roots(options.paths),
        project,
        clock.parse_moment(options.since) if options.since else None,
        settings.projects,
    )


@contextmanager
def scratch_copy(home: Home) -> Iterator[Register]:
    """A dry run is a real one on a copy of the register, short of calling a model."""
    with tempfile.TemporaryDirectory(prefix="rowen-") as folder:
        copy = Register(Home(folder))
        if home.register.exists():
            with Register(home).read():  # Any complaint should name the real file.
                shutil.copyfile(home.register, copy.path)
        yield copy
