"""Mine git history for lessons that nobody wrote down, and draft them as a pull request."""

from collections import Counter

from rowen.engine.asking import Asker
from rowen.engine.dag import flow
from rowen.home import Home
from rowen.schemas.lessons import LessonsReport, Outcome, Scan, Window
from rowen.tasks.lessons.base import Base
from rowen.tasks.lessons.branch import commit_branch, waiting_proposals
from rowen.tasks.lessons.causes import find_root_causes
from rowen.tasks.lessons.dedup import compare_with_stores, note_nearest, settle_by_origin
from rowen.tasks.lessons.drafts import Drafter, draft_lessons
from rowen.tasks.lessons.evidence import gather_evidence, public_orders
from rowen.tasks.lessons.proposal import write_proposal
from rowen.tasks.lessons.pull_request import fetch_harvest_branches, open_pull_request, require_gh
from rowen.tasks.lessons.run import Run, require_verdicts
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
    run = Run(Home(home), project, memory_dir, trigger, model, budget)
    with run.alone_and_recorded(dry_run):
        run.report.outcome = finish_earlier_run(run, publish=not (dry_run or no_pr)) or mine(
            run, since, from_register, dry_run, no_pr
        )
    return run.report


def finish_earlier_run(run: Run, publish: bool) -> Outcome | None:
    for proposal in waiting_proposals(run.repo):
        if publish:
            require_gh()
            run.report.proposal = proposal
            run.report.pull_request = open_pull_request(run.repo, proposal, run.leaks, True)
            return "resumed"
        run.report.notes.append(f"{proposal.branch} waits for a full run to open its pull request.")
    return None


def mine(run: Run, since: str | None, from_register: bool, dry_run: bool, no_pr: bool) -> Outcome:
    repo, report, leaks = run.repo, run.report, run.leaks
    report.window = window = choose_window(repo, since)
    if window is None:
        return "nothing-to-scan"
    scan = find_signals(repo, window, run.settings.lessons.keywords, leaks)
    if from_register:
        add_reviewed_findings(scan, run.register, report.project, leaks)
    if not window.commits and not scan.signals:
        return "nothing-to-scan"

    base = Base(repo, window.head)
    with Asker(run.register, run.settings.models, report.run_id) as asker:
        if not dry_run:
            asker.require_model("Judging signals")
        if not (dry_run or no_pr):
            require_gh()
            fetch_harvest_branches(repo)
        judge_and_draft(run, window, scan, base, asker)
    if not report.drafts:
        return "dry-run" if dry_run else "nothing-new"

    proposal = write_proposal(repo, base, window, report, leaks)
    if not dry_run:
        commit_branch(repo, base, report.drafts, proposal)
    report.proposal = proposal
    if dry_run or no_pr:
        return "dry-run" if dry_run else "branch"
    report.pull_request = open_pull_request(repo, proposal, leaks)
    return "pull-request"


def judge_and_draft(run: Run, window: Window, scan: Scan, base: Base, asker: Asker) -> None:
    repo, report, leaks = run.repo, run.report, run.leaks
    shelf = read_stores(repo, run.memory)
    evidence = gather_evidence(repo, scan, asker.has_model)
    report.stores = dict(Counter(passage.store for passage in shelf.passages))
    report.signals = scan.signals
    try:
        if not asker.has_model:
            note_nearest(scan, shelf, leaks)
            return
        settle_by_origin(scan, shelf, leaks)
        find_root_causes(scan, evidence, asker, leaks)
        compare_with_stores(scan, shelf, asker, leaks)
        require_verdicts(scan.signals)
        drafter = Drafter(repo, base, window.head, run.memory, asker, leaks)
        report.drafts = draft_lessons(scan, evidence, drafter)
    finally:
        report.findings = public_orders(scan, leaks)
        report.spend = str(asker.spend) if asker.has_model else None
