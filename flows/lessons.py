"""Mine git history for lessons that nobody wrote down, and draft them as a pull request.

The stages fill in the report between tasks, so that a run which fails can still show and record
how far it came.
"""

from collections import Counter

from msgspec.structs import replace

from rowen.engine.asking import Asker
from rowen.engine.dag import flow
from rowen.errors import RowenError
from rowen.home import Home
from rowen.schemas.lessons import Drafted, LessonsReport, Outcome, Scan, Window
from rowen.tasks.lessons.causes import find_root_causes, gather_evidence
from rowen.tasks.lessons.dedup import (
    compare_with_stores,
    match_by_origin,
    note_nearest,
    require_verdicts,
)
from rowen.tasks.lessons.drafts import draft_lessons
from rowen.tasks.lessons.edits import Base, read_base
from rowen.tasks.lessons.proposal import commit_branch, waiting_proposals, write_proposal
from rowen.tasks.lessons.pull_request import fetch_harvest_branches, open_pull_request, require_gh
from rowen.tasks.lessons.screening import public_orders
from rowen.tasks.lessons.setup import Setup, locked_and_recorded, prepare
from rowen.tasks.lessons.signals import add_reviewed_findings, find_signals
from rowen.tasks.lessons.stores import read_stores
from rowen.tasks.lessons.suggest import suggest_drafts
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
    with locked_and_recorded(run, dry_run):
        resumed = finish_earlier_run(run, publish=not (dry_run or no_pr))
        run.report.outcome = resumed or mine(run, since, from_register, dry_run, no_pr)
    return run.report


def finish_earlier_run(run: Setup, publish: bool) -> Outcome | None:
    for proposal in waiting_proposals(run):
        if publish:
            require_gh()
            run.report.proposal = proposal
            run.report.pull_request = open_pull_request(run, proposal, is_resumed=True)
            return "resumed"
        run.report.notes.append(f"{proposal.branch} waits for a full run to open its pull request.")
    return None


def mine(run: Setup, since: str | None, from_register: bool, dry_run: bool, no_pr: bool) -> Outcome:
    report, publish = run.report, not (dry_run or no_pr)
    report.window = window = choose_window(run, since)
    if window is None:
        return "nothing-to-scan"
    scan = find_signals(run, window)
    if from_register:
        scan = add_reviewed_findings(run, scan)
    report.window = replace(window, commits=scan.commits)
    if not scan.commits and not scan.signals:
        return "nothing-to-scan"

    base = read_base(run.repo, window)
    with Asker(run.register, run.settings.models, run.record.id) as asker:
        if not dry_run:
            asker.require_model("Judging signals")
        if publish:
            require_gh()
            fetch_harvest_branches(run)
        drafted = judge_and_draft(run, window, scan, base, asker)
    if not (drafted and drafted.drafts):
        return "dry-run" if dry_run else "nothing-new"

    proposal = write_proposal(run, base, window, drafted)
    if not dry_run:
        # Before the branch, since a later run takes what is on a branch for written down.
        report.suggestions = suggest_drafts(run, drafted)
    report.proposal = proposal if dry_run else commit_branch(run.repo, base, drafted, proposal)
    if not publish:
        return "dry-run" if dry_run else "branch"
    report.pull_request = open_pull_request(run, report.proposal)
    return "pull-request"


def judge_and_draft(
    run: Setup, window: Window, scan: Scan, base: Base, asker: Asker
) -> Drafted | None:
    """Returns the drafts, or None when there is no model to judge the signals."""
    report, stored = run.report, read_stores(run)
    scan = gather_evidence(run.repo, scan, asker.has_model)
    report.stores = dict(Counter(passage.store for passage in stored.passages))
    try:
        if not asker.has_model:
            scan = note_nearest(scan, stored, run.leaks)
            return None
        scan = match_by_origin(scan, stored, run.leaks)
        scan = find_root_causes(scan, asker, run.leaks)
        scan = compare_with_stores(scan, stored, asker, run.leaks)
        require_verdicts(scan.signals)
        drafted = draft_lessons(run, scan, stored, base, window, asker)
        scan, report.drafts = drafted.scan, drafted.drafts
    finally:
        report.signals, report.findings = scan.signals, public_orders(scan, run.leaks)
        report.spend = str(asker.spend) if asker.has_model else None
    if drafted.failure:
        raise RowenError(f"{drafted.failure} The answers so far are cached: run it again.")
    return drafted
