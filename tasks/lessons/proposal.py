"""Putting the drafts together as a pull request's name, files and body."""

from string import ascii_lowercase

from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.privacy.leaks import LeakCheck
from rowen.schemas.lessons import Draft, LessonsReport, Proposal, Signal, Window
from rowen.tasks.lessons.backtest import describe_backtest
from rowen.tasks.lessons.base import Base
from rowen.tasks.lessons.edits import SETTINGS, SMOKE_SUITE
from rowen.tasks.lessons.privacy import refuse_leak
from rowen.tasks.lessons.repository import HARVEST_PREFIX, Repository
from rowen.tasks.lessons.stores import CATALOG, LESSONS
from rowen.tasks.lessons.templates import render
from rowen.tasks.lessons.window import describe_window
from rowen.text import counted

GITHUB_BODY_CHARACTERS = 65_000


@task
def write_proposal(
    repo: Repository, base: Base, window: Window, report: LessonsReport, leaks: LeakCheck
) -> Proposal:
    date = report.started_at.date().isoformat()
    files = landing_sites(base, report.drafts)
    proposal = Proposal(
        branch=free_branch(repo, date),
        head=window.head,
        title=f"Draft {counted(len(report.drafts), 'lesson')} from git history ({date})",
        body=body_of(
            report,
            window,
            local_only=[
                path for path in files if not base.has(path) and (repo.root / path).exists()
            ],
        ),
        files=files,
    )
    refuse_leak(leaks, proposal.branch, proposal.title, proposal.body, *files)
    return proposal


def landing_sites(base: Base, drafts: list[Draft]) -> list[str]:
    """The only paths that may be staged."""
    paths = {LESSONS, CATALOG, *(draft.rule_file for draft in drafts)}
    for draft in drafts:
        if draft.hook:
            paths.update((draft.hook.path, draft.hook.smoke_path, SETTINGS))
            paths.update(filter(base.has, [SMOKE_SUITE]))
    return sorted(map(base.spelling, paths))


def free_branch(repo: Repository, date: str) -> str:
    taken = repo.harvest_branches()
    for letter in ("", *ascii_lowercase[1:]):
        name = f"{HARVEST_PREFIX}{date}{letter}"
        if not any(branch.endswith(name) for branch in taken):
            return name
    raise RowenError(f"Every branch name from {HARVEST_PREFIX}{date} to …z is taken. Delete one.")


def body_of(report: LessonsReport, window: Window, local_only: list[str]) -> str:
    """The lists are shortened only as far as GitHub's limit demands, new signals last."""
    drafted = {draft.signal.reference for draft in report.drafts}
    dropped = [signal for signal in report.signals if signal.reference not in drafted]
    dropped.sort(key=lambda signal: signal.verdict != "NEW")
    listed = max(len(dropped), len(report.findings))
    while True:
        body = render(
            "pull-request.md",
            report=report,
            window=describe_window(window),
            dropped=dropped,
            listed=listed,
            local_only=local_only,
            describe_backtest=describe_backtest,
            describe_verdict=describe_verdict,
        )
        if len(body) <= GITHUB_BODY_CHARACTERS or not listed:
            return body
        listed = listed * 9 // 10


def describe_verdict(signal: Signal) -> str:
    if signal.verdict == "ALREADY CODIFIED" and signal.stored:
        return f"ALREADY CODIFIED (store: {signal.stored.store} — {signal.stored.location})"
    return signal.verdict
