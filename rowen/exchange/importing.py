"""`rowen import`, and the same step within a managed harvest."""

import os
from collections import defaultdict
from pathlib import Path

from rowen.errors import RowenError, UsageError
from rowen.exchange.baselines import Baseline, make_baseline, save_baseline
from rowen.exchange.merging import ProjectMerge
from rowen.exchange.records import as_record, names_private_token, without_secrets
from rowen.exchange.source import HARNESS_REGISTER, Entry, Source, read_source
from rowen.findings.lifecycle import Findings
from rowen.findings.publishing import changing_findings
from rowen.home import Home
from rowen.home.settings import read_config
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.projects import find_project, git_identity
from rowen.register.queries import known_projects
from rowen.register.store import Register
from rowen.schemas.exchange import ImportSummary, Record, StoredOccurrence

ACTOR = "import"


def import_file(
    home: Home, path: Path, project: str | None = None, dry_run: bool = False
) -> ImportSummary:
    """Import a register and its archive, or a repo's. `project` overrides where they go."""
    settings = read_config(home)
    if path.is_dir():
        path /= HARNESS_REGISTER
    if not path.is_file():
        raise RowenError(f"{path} does not exist.")
    if path.suffix.lower() in (".csv", ".parquet"):
        raise RowenError(f"{path} is a table. Only a Markdown or JSON export can be imported.")
    source = read_source(path)
    if not source.is_register():
        raise RowenError(f"{path} is not a register: it has no fenced json block of a finding.")
    named = {entry.record.own.project for entry in source.entries}
    if project and len(named) > 1:
        raise UsageError(
            f"{path} holds the findings of {len(named)} projects, which must stay apart. "
            "Leave out --project, or export one project."
        )
    leaks = LeakCheck(settings.privacy.private_tokens)
    job = Import(source, leaks, project or find_project(_project_folder(path), settings.projects))
    return job.run(Register(home), keeps_projects=not project, dry_run=dry_run)


def _project_folder(path: Path) -> Path:
    """The repo that holds a register, else the working directory."""
    path = path.resolve()
    if path.parent.match(HARNESS_REGISTER.parent.as_posix()):
        return path.parents[len(HARNESS_REGISTER.parent.parts)]
    return path.parent if git_identity(str(path.parent)) else Path.cwd()


class Import:
    def __init__(
        self, source: Source, leaks: LeakCheck, project: str, is_managed: bool = False
    ) -> None:
        """In a managed harvest nobody asked for the import, so what was forgotten stays out."""
        self.source = source
        self.leaks = leaks
        self.project = project
        self.is_managed = is_managed
        self.records = [
            as_record(without_secrets(entry.payload))
            for entry in source.entries
            if not names_private_token(entry.payload, leaks)
        ]

    def run(
        self, register: Register, keeps_projects: bool = False, dry_run: bool = False
    ) -> ImportSummary:
        """Commits only if the findings or a baseline would change."""
        with register.read() as db:
            projects = self.by_project(known_projects(db), keeps_projects)
            trial = Findings(db, ACTOR)
            summary, baselines = self.apply(trial, projects)
        summary.dry_run = dry_run
        if dry_run or not (trial.touched or baselines):
            return summary
        with changing_findings(register, ACTOR) as findings:
            summary, baselines = self.apply(findings, projects)
            for project, baseline in baselines.items():
                save_baseline(findings.db, project, self.source.path, baseline)
        return summary

    def by_project(self, known: list[str], keeps_projects: bool) -> dict[str, list[Record]]:
        # An export for a repo has `~` where a project's name has a home path.
        full_names = {without_home_paths(name): name for name in known}
        projects: dict[str, list[Record]] = defaultdict(list)
        for record in self.records:
            own = record.own.project if keeps_projects else None
            if own and own.startswith("~"):
                own = full_names.get(own) or os.path.expanduser(own)
            projects[own or self.project].append(record)
        if self.is_managed:
            projects.setdefault(self.project, [])
        return projects

    def apply(
        self, findings: Findings, projects: dict[str, list[Record]]
    ) -> tuple[ImportSummary, dict[str, Baseline]]:
        """What was done, and the baselines that are now out of date."""
        source = self.source
        summary = ImportSummary(
            projects=sorted(projects),
            leak_drops=len(source.entries) - len(self.records),
            unreadable=list(map(str, source.unreadable)),
            warnings=[warning for entry in source.entries for warning in self.doubts(entry)],
        )
        baselines = {}
        added: list[StoredOccurrence] = []
        for project, records in projects.items():
            merge = ProjectMerge(findings, project, source, summary, added)
            wanted = [
                record
                for record in records
                if not self.is_managed or merge.find(record) or not merge.in_baseline(record.id)
            ]
            keep_keys = self.is_managed or all(one.own.project == project for one in records)
            merge.apply(wanted, self.missing(merge), keep_keys)
            if (now := make_baseline(source.texts, records, self.leaks)) != merge.baseline:
                baselines[project] = now
        if findings.touched:
            from rowen.schemas.contracts import check_import

            check_import(source.path, list(findings.touched.values()), added)
        return summary, baselines

    def doubts(self, entry: Entry) -> list[str]:
        return [] if names_private_token(entry.payload, self.leaks) else entry.doubts()

    def missing(self, merge: ProjectMerge) -> list[str]:
        """The findings that have left the file. One named in a broken block has not."""
        present = {entry.record.id for entry in self.source.entries}
        broken = [f"{one.block.heading}\n{one.block.text}" for one in self.source.unreadable]
        return [
            name
            for name in merge.named
            if merge.in_baseline(name)
            and name not in present
            and not any(name in text for text in broken)
        ]
