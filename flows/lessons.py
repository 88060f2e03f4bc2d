"""Mine git history for lessons that nobody wrote down, and draft them as a pull request.

The stages yield each result that belongs in the report, so that a run which fails can still
show and record how far it came.
"""

from collections.abc import Generator, Iterator

from msgspec.structs import replace

from rowen.engine.asking import Asker
from rowen.engine.dag import flow
from rowen.home import Home
from rowen.schemas.lessons import Drafted, LessonsReport, Scan, Window
from rowen.tasks.lessons.causes import find_root_causes, gather_evidence
from rowen.tasks.lessons.dedup import (
    compare_with_stores,
    match_by_origin,
    note_nearest,
    require_verdicts,
)
from rowen.tasks.lessons.drafts import draft_lessons, require_drafts
from rowen.tasks.lessons.edits import Base, read_base
from rowen.tasks.lessons.proposal import commit_branch, waiting_proposals, write_proposal
from rowen.tasks.lessons.pull_request import fetch_harvest_branches, open_pull_request, require_gh
from rowen.tasks.lessons.report import Note, Result, report_and_record
from rowen.tasks.lessons.setup import Setup, lock, prepare
from rowen.tasks.lessons.signals import add_reviewed_findings, find_signals
from rowen.tasks.lessons.stores import read_stores
from rowen.tasks.lessons.window import choose_window


@flow
def lessons(
    project: str = ".",
    since: str | None = None,
    dry_run: bool = False,
    no_pr: bool = False,
    from_register: bool = False,
    memory_dir: str | None = None,
    trigger: str = "manual",
    model: str | None = None,
    budget: float | None = None,
    home: str | None = None,
) -> LessonsReport:
    """Takes the options of `rowen lessons`. It detects and drafts; a person decides."""
    run = prepare(Home(home), project, memory_dir, trigger, model, budget)
    with lock(run, dry_run):
        return report_and_record(run, mine(run, since, from_register, dry_run, no_pr), dry_run)


def mine(
    run: Setup, since: str | None, from_register: bool, dry_run: bool, no_pr: bool
) -> Iterator[Result]:
    publish = not (dry_run or no_pr)
    if (yield from finish_earlier_run(run, publish)):
        yield "resumed"
        return

    window = choose_window(run, since)
    if window is None:
        yield "nothing-to-scan"
        return
    yield window
    scan = find_signals(run.repo, window, run.settings.lessons.keywords, run.leaks)
    if from_register:
        scan = add_reviewed_findings(scan, run.register, run.report.project, run.leaks)
    yield replace(window, commits=scan.commits)
    if not scan.commits and not scan.signals:
        yield "nothing-to-scan"
        return

    base = read_base(run.repo, window)
    with Asker(run.register, run.settings.models, run.record.id) as asker:
        if not dry_run:
            asker.require_model("Judging signals")
        if publish:
            require_gh()
            fetch_harvest_branches(run)
        drafted = yield from judge_and_draft(run, window, scan, base, asker)
    if not (drafted and drafted.drafts):
        yield "dry-run" if dry_run else "nothing-new"
        return

    proposal = write_proposal(run, base, window, drafted)
    if not dry_run:
        proposal = commit_branch(run.repo, base, drafted, proposal)
    yield proposal
    if publish:
        yield open_pull_request(run.repo, proposal, run.leaks)
    yield "pull-request" if publish else "dry-run" if dry_run else "branch"


def finish_earlier_run(run: Setup, publish: bool) -> Generator[Result, None, bool]:
    """Returns whether it opened the pull request of a branch that was waiting for one."""
    for proposal in waiting_proposals(run):
        if publish:
            require_gh()
            yield proposal
            yield open_pull_request(run.repo, proposal, run.leaks, is_resumed=True)
            return True
        yield Note(f"{proposal.branch} waits for a full run to open its pull request.")
    return False


def judge_and_draft(
    run: Setup, window: Window, scan: Scan, base: Base, asker: Asker
) -> Generator[Result, None, Drafted | None]:
    """Returns the drafts, or None when there is no model to judge the signals."""
    stored = read_stores(run)
    scan = gather_evidence(run.repo, scan, asker.has_model)
    yield stored
    yield scan
    if not asker.has_model:
        yield note_nearest(scan, stored, run.leaks)
        return None
    try:
        scan = match_by_origin(scan, stored, run.leaks)
        yield scan
        scan = find_root_causes(scan, asker, run.leaks)
        yield scan
        scan = compare_with_stores(scan, stored, asker, run.leaks)
        yield scan
        require_verdicts(scan.signals)
        drafted = draft_lessons(run, scan, base, window, asker)
        yield drafted
        require_drafts(drafted)
    finally:
        yield asker.spend
    return drafted
