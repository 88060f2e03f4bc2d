"""A managed harvest: the usual one, wrapped in dealings with the goal harness."""

from collections.abc import Sequence
from pathlib import Path

import psutil
from msgspec.structs import replace

from rowen.agents.questions import LOG_NAME
from rowen.errors import RowenError
from rowen.exchange import harness_register
from rowen.files import write_atomically
from rowen.findings.publishing import active_issues, as_json
from rowen.harness import state
from rowen.harness.markers import Marker, load_markers
from rowen.harness.reaper import reap
from rowen.harness.workspace import STATE, managed_repo, private_names
from rowen.home import Home
from rowen.home.settings import Settings, load_settings
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.projects import find_project, identify_folder
from rowen.register import goals
from rowen.register.store import Connection, Register
from rowen.schemas.harvest import Done, HarnessSummary, Options, Progress, Summary
from rowen.schemas.ranges import Extractor
from rowen.tasks.harvest.setup import Graph, Harvest, open_harvest

QUESTION_LOG_ID = "bqlog"


def harvest_managed(options: Options, run: Graph, progress: Progress | None) -> Summary:
    harness = Harness(options, load_settings(Home(options.home), options.model, options.budget))
    with open_harvest(options, progress) as harvest:
        register = harvest.register
        warnings = harness.prepare(register)
        with register.read() as db:
            has_news, questions = harness.has_news(db), harness.count_questions(db)

        def adopt_managed_sessions(harvest: Harvest, after: Sequence[Done]) -> Done:
            with harvest.register.commit() as db:
                harness.adopt(db)
            return Done()

        summary = run(
            replace(
                harvest,
                filter=replace(
                    harvest.filter, roots=harness.roots(), project=None, may_be_empty=True
                ),
                leaks=harness.leaks,
                is_wanted_anyway=harvest.is_wanted_anyway or has_news,
                after_storing=[adopt_managed_sessions],
            )
        )
        with register.read() as db:
            harness.summary.blocked_questions = max(0, harness.count_questions(db) - questions)
        summary.harness, summary.warnings = harness.summary, [*warnings, *summary.warnings]
        if not options.dry_run:
            harness.write_back(register, summary, "model" if harvest.model else "detector")
    return summary


class Harness:
    """One managed repo. Finding it changes nothing."""

    def __init__(self, options: Options, settings: Settings) -> None:
        self.options = options
        self.repo, workspace = managed_repo(Path(options.project or ".").expanduser().resolve())
        self.project = find_project(self.repo, settings.projects)
        self.leaks = LeakCheck(
            [*settings.privacy.private_tokens, *private_names(self.repo, workspace)]
        )
        self.question_log = self.repo / STATE / LOG_NAME
        self.markers: list[Marker] = []
        self.summary = HarnessSummary()

    def prepare(self, register: Register) -> list[str]:
        """Reap, collect dead markers, and take in the harness's register. Returns warnings."""
        warnings: list[str] = []
        try:
            self.summary.reaped = reap(self.repo, self.options.dry_run)
        except (OSError, psutil.Error, RowenError, OverflowError) as error:
            warnings.append(f"Could not reap earlier firings: {error}")
        for marker in load_markers(self.repo, warnings):
            if marker.is_dead():
                self.collect(marker)
            elif marker.repo_name in (None, "", self.repo.name):
                self.markers.append(marker)
            else:
                warnings.append(f"{marker.path} is for another repo, so it was passed over.")
        return warnings + harness_register.take_in(register, self.repo, self.project, self.leaks)

    def collect(self, marker: Marker) -> None:
        self.summary.dead_markers.append(marker.session_id)
        if not self.options.dry_run:
            state.watermark_path(self.repo, marker.session_id).unlink(missing_ok=True)
            marker.path.unlink(missing_ok=True)

    def roots(self) -> list[str]:
        roots = [root for marker in self.markers for root in marker.transcript_roots()]
        return [str(root) for root in (*roots, self.question_log)]

    def watermarked_files(self) -> dict[str, str]:
        """The path of each file that the harness keeps a watermark for, by that watermark's id."""
        files = {marker.session_id: marker.transcript() for marker in self.markers}
        files[QUESTION_LOG_ID] = self.question_log
        return {name: str(path) for name, path in files.items() if path}

    def stamps(self) -> list[goals.Stamp]:
        directory = str(self.repo)
        identity = identify_folder(directory)
        return [
            goals.Stamp(
                marker.session_id,
                marker.goal_id,
                marker.goal_prompt(self.repo),
                directory,
                identity,
            )
            for marker in self.markers
        ]

    def count_questions(self, db: Connection) -> int:
        return goals.count_own_events(db, str(self.question_log))

    def has_news(self, db: Connection) -> bool:
        paths = self.watermarked_files().values()
        return bool(goals.unstamped(db, self.stamps()) or goals.never_inherited(db, paths))

    def adopt(self, db: Connection) -> None:
        """Stamp the marked sessions, and honour the watermarks of files met for the first time."""
        goals.stamp(db, self.stamps())
        for name, path in self.watermarked_files().items():
            for transcript_id in goals.never_inherited(db, [path]):
                goals.inherit(db, transcript_id, state.read_watermark(self.repo, name))

    def write_back(self, register: Register, summary: Summary, extractor: Extractor) -> None:
        """Bring the harness's files up to what has been committed."""
        marked = {marker.session_id for marker in self.markers}
        warnings = harness_register.sync(register, self.repo, self.project, self.leaks, marked)
        summary.warnings = list(dict.fromkeys([*summary.warnings, *warnings]))
        with register.read() as db:
            issues = [issue for issue in active_issues(db) if issue["project"] == self.project]
            offsets = {
                name: goals.watermark_bytes(db, path, extractor)
                for name, path in self.watermarked_files().items()
            }
        public = [
            {
                name: without_home_paths(value) if isinstance(value, str) else value
                for name, value in issue.items()
            }
            for issue in issues
            if not self.leaks.finds(issue["title"], issue["how_to_apply"])
        ]
        write_atomically(self.repo / STATE / "active_issues.json", as_json(public))
        summary.active_issues_refreshed = True
        for name, offset in offsets.items():
            has_moved = offset is not None and state.write_watermark(self.repo, name, offset)
            if name == QUESTION_LOG_ID:
                self.summary.question_log_advanced = has_moved
        state.write_harvest_state(self.repo, self.options.cadence_hours)
