"""A managed harvest's dealings with the goal harness, before and after the usual steps."""

from pathlib import Path

import psutil

from rowen.agents.questions import LOG_NAME
from rowen.errors import RowenError
from rowen.exchange import harness_register
from rowen.files import write_atomically
from rowen.findings.publishing import active_issues, as_json
from rowen.harness import state
from rowen.harness.markers import Marker, load_markers
from rowen.harness.reaper import reap
from rowen.harness.workspace import STATE, managed_repo, private_names
from rowen.home.settings import Settings
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.projects import find_project, identify_folder
from rowen.register import goals
from rowen.register.progress import Extractor
from rowen.register.store import Connection, Register
from rowen.schemas.harvest import HarnessSummary, Options, Summary

QUESTION_LOG_ID = "bqlog"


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

    def prepare(self, register: Register, summary: Summary) -> None:
        """Reap, collect dead markers, and take in the harness's register."""
        summary.harness = self.summary
        try:
            self.summary.reaped = reap(self.repo, self.options.dry_run)
        except (OSError, psutil.Error, RowenError, OverflowError) as error:
            summary.warnings.append(f"Could not reap earlier firings: {error}")
        for marker in load_markers(self.repo, summary.warnings):
            if marker.is_dead():
                self.collect(marker)
            elif marker.repo_name in (None, "", self.repo.name):
                self.markers.append(marker)
            else:
                summary.warnings.append(
                    f"{marker.path} is for another repo, so it was passed over."
                )
        summary.warnings += harness_register.take_in(register, self.repo, self.project, self.leaks)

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

    def count_questions(self, added_by_path: dict[str, int]) -> None:
        self.summary.blocked_questions += added_by_path.get(str(self.question_log), 0)

    def has_news(self, db: Connection) -> bool:
        paths = self.watermarked_files().values()
        return bool(goals.unstamped(db, self.stamps()) or goals.never_inherited(db, paths))

    def adopt(self, db: Connection) -> None:
        """Stamp the marked sessions, and honour the watermarks of files met for the first time."""
        goals.stamp(db, self.stamps())
        for name, path in self.watermarked_files().items():
            for transcript_id in goals.never_inherited(db, [path]):
                events = goals.inherit(db, transcript_id, state.read_watermark(self.repo, name))
                if name == QUESTION_LOG_ID:
                    self.summary.blocked_questions = max(0, self.summary.blocked_questions - events)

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
