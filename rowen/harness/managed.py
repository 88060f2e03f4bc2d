"""A managed harvest: the usual one, wrapped in dealings with the goal harness."""

import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import psutil
from msgspec.structs import replace

from rowen.agents.questions import LOG_NAME
from rowen.errors import RowenError
from rowen.exchange import harness_register
from rowen.exchange.source import HARNESS_REGISTER, read_source
from rowen.files import write_atomically
from rowen.findings.publishing import active_issues, as_json
from rowen.harness.reaper import reap
from rowen.harness.workspace import Marker, load_markers, managed_repo, private_names
from rowen.home import Home
from rowen.home.settings import Settings, load_settings
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.projects import find_project, identify_folder
from rowen.projects.workspaces import STATE
from rowen.register import goals
from rowen.register.store import Connection, Register
from rowen.schemas.harvest import Done, HarnessSummary, Options, Progress, Summary
from rowen.schemas.ranges import Extractor
from rowen.tasks.harvest.setup import Graph, Harvest, open_harvest

QUESTION_LOG_ID = "bqlog"
DEFAULT_CADENCE_HOURS = 4.0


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
                runs_when_idle=harvest.runs_when_idle or has_news,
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
                self.summary.dead_markers.append(marker.session_id)
                if not self.options.dry_run:
                    self.watermark_path(marker.session_id).unlink(missing_ok=True)
                    marker.path.unlink(missing_ok=True)
            elif marker.repo_name in (None, "", self.repo.name):
                self.markers.append(marker)
            else:
                warnings.append(f"{marker.path} is for another repo, so it was passed over.")
        source = read_source(self.repo / HARNESS_REGISTER)
        return warnings + harness_register.take_in(register, source, self.project, self.leaks)

    def roots(self) -> list[str]:
        roots = [root for marker in self.markers for root in marker.transcript_roots()]
        return [str(root) for root in (*roots, self.question_log)]

    def watermarked_files(self) -> dict[str, str]:
        """The path of each file that the harness keeps a watermark for, by that watermark's id."""
        files = {marker.session_id: marker.transcript() for marker in self.markers}
        files[QUESTION_LOG_ID] = self.question_log
        return {name: str(path) for name, path in files.items() if path}

    def stamps(self) -> list[goals.Stamp]:
        place = str(self.repo), identify_folder(str(self.repo))
        return [
            goals.Stamp(one.session_id, one.goal_id, one.goal_prompt(self.repo), *place)
            for one in self.markers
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
                goals.inherit(db, transcript_id, self.read_watermark(name))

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
            has_moved = offset is not None and self.write_watermark(name, offset)
            if name == QUESTION_LOG_ID:
                self.summary.question_log_advanced = has_moved
        path = self.repo / STATE / "harvest_state.json"
        earlier = _number_in(path, "cadence_hours")
        hours = self.options.cadence_hours or earlier or DEFAULT_CADENCE_HOURS
        write_atomically(path, json.dumps({"last_run_ts": time.time(), "cadence_hours": hours}))

    def watermark_path(self, name: str) -> Path:
        return self.repo / STATE / "watermarks" / f"{name}.json"

    def read_watermark(self, name: str) -> int:
        return int(_number_in(self.watermark_path(name), "byte_offset"))

    def write_watermark(self, name: str, byte_offset: int) -> bool:
        """Whether it moved. It may move back, because a file can be truncated."""
        if byte_offset == self.read_watermark(name):
            return False
        record = {"session_id": name, "byte_offset": byte_offset}
        write_atomically(self.watermark_path(name), json.dumps(record))
        return True


def _number_in(path: Path, key: str) -> float:
    """To the harness, a missing or corrupt file reads as 0."""
    try:
        number = float(json.loads(path.read_bytes())[key])
    except (FileNotFoundError, ValueError, LookupError, TypeError, OverflowError):
        return 0.0
    return number if 0 < number < sys.maxsize else 0.0
