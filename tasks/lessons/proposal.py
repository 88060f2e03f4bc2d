"""Putting the drafts together as a branch, with the title and body of its pull request."""

import shutil
from pathlib import Path
from string import ascii_lowercase

import msgspec
from msgspec.structs import replace

from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.files import write_atomically
from rowen.schemas.lessons import Draft, Drafted, LessonsReport, Proposal, Signal, Window
from rowen.tasks.lessons.edits import SETTINGS, SMOKE_SUITE, Base, edited_files
from rowen.tasks.lessons.hooks import describe_backtest
from rowen.tasks.lessons.markup import prose, render
from rowen.tasks.lessons.repository import HARVEST_PREFIX, Repository
from rowen.tasks.lessons.screening import public_orders, refuse_leak
from rowen.tasks.lessons.setup import Setup
from rowen.tasks.lessons.stores import CATALOG, LESSONS
from rowen.tasks.lessons.window import describe_window
from rowen.text import counted

GITHUB_BODY_CHARACTERS = 65_000


@task
def write_proposal(setup: Setup, base: Base, window: Window, drafted: Drafted) -> Proposal:
    repo, scan, drafts = setup.repo, drafted.scan, drafted.drafts
    orders = public_orders(scan, setup.leaks)
    report = replace(setup.report, signals=scan.signals, findings=orders, drafts=drafts)
    date = report.started_at.date().isoformat()
    files = _landing_sites(base, drafts)
    local_only = [path for path in files if not base.has(path) and (repo.root / path).exists()]
    proposal = Proposal(
        branch=_free_branch(repo, date),
        head=window.head,
        title=f"Draft {counted(len(drafts), 'lesson')} from git history ({date})",
        body=render_body(report, replace(window, commits=scan.commits), local_only),
        files=files,
    )
    refuse_leak(setup.leaks, proposal.branch, proposal.title, proposal.body, *files)
    return proposal


def _landing_sites(base: Base, drafts: list[Draft]) -> list[str]:
    """The only paths that may be staged."""
    paths = {LESSONS, CATALOG, *(draft.rule_file for draft in drafts)}
    for draft in drafts:
        if draft.hook:
            paths.update((draft.hook.path, draft.hook.smoke_path, SETTINGS))
            paths.update(filter(base.has, [SMOKE_SUITE]))
    return sorted(map(base.spelling, paths))


def _free_branch(repo: Repository, date: str) -> str:
    taken = repo.harvest_branches()
    for letter in ("", *ascii_lowercase[1:]):
        name = f"{HARVEST_PREFIX}{date}{letter}"
        if not any(branch.endswith(name) for branch in taken):
            return name
    raise RowenError(f"Every branch name from {HARVEST_PREFIX}{date} to …z is taken. Delete one.")


def render_body(report: LessonsReport, window: Window, local_only: list[str]) -> str:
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


@task
def commit_branch(repo: Repository, base: Base, drafted: Drafted, proposal: Proposal) -> Proposal:
    """Leaves the checkout and its index alone. The copy returned joins the next task to this."""
    drafts = drafted.drafts
    message = "\n".join([proposal.title, "", *(f"- {prose(draft.title)}" for draft in drafts)])
    commit = commit_in_worktree(repo, base, edited_files(base, drafts), proposal.files, message)
    # Saved before the branch exists, so that no crash leaves a branch which nobody will finish.
    write_atomically(proposal_path(repo, proposal.branch), msgspec.json.encode(proposal))
    repo.git("branch", "--no-track", proposal.branch, commit)
    return replace(proposal)


def commit_in_worktree(
    repo: Repository, base: Base, files: dict[str, bytes], expected: list[str], message: str
) -> str:
    """Nothing is checked out and no git hook runs, so only `expected` can be committed."""
    folder = state_folder(repo) / "worktree"
    _remove_worktree(repo, folder)
    try:
        repo.git(
            "worktree", "add", "--force", "--detach", "--no-checkout", str(folder), base.commit
        )
        worktree = Repository(folder)
        env = {"GIT_INDEX_FILE": str(worktree.git_dir / "index")}
        worktree.git("read-tree", "--no-sparse-checkout", base.commit, env=env)
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        worktree.git("update-index", "--add", "--", *files, env=env)
        listed = worktree.git("diff-index", "--cached", "--name-only", "-z", base.commit, env=env)
        if (staged := sorted(listed.split("\0")[:-1])) != expected:
            raise RowenError(f"Staged {staged}, but expected {expected}. Nothing was committed.")
        tree = worktree.git("write-tree", env=env)
        signs = repo.git("config", "--type=bool", "--default=false", "commit.gpgSign") == "true"
        signing = ["--gpg-sign"] if signs else []
        return worktree.git("commit-tree", *signing, "-p", base.commit, "-m", message, tree)
    finally:
        _remove_worktree(repo, folder)


def _remove_worktree(repo: Repository, folder: Path) -> None:
    """This also clears a worktree that a killed run left behind."""
    shutil.rmtree(folder, ignore_errors=True)
    repo.succeeds("worktree", "remove", "--force", "--force", str(folder))


@task
def waiting_proposals(setup: Setup) -> list[Proposal]:
    """Branches that have no pull request yet, oldest first, unless deleted or merged by hand."""
    proposals = map(_read_proposal, sorted(state_folder(setup.repo).glob("*.json")))
    return [proposal for proposal in proposals if _is_waiting(setup.repo, proposal)]


def _read_proposal(path: Path) -> Proposal:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Proposal)
    except msgspec.DecodeError:
        raise RowenError(f"{path} is damaged. Delete it and its branch to start again.") from None


def _is_waiting(repo: Repository, proposal: Proposal) -> bool:
    """A branch whose files the main branch has already would make an empty pull request."""
    tip = repo.find_commit(f"refs/heads/{proposal.branch}")
    main = repo.default_branch() or "HEAD"
    return (
        tip is not None
        and not repo.is_ancestor(tip, main)
        and not repo.succeeds("diff", "--quiet", tip, main, "--", *proposal.files)
    )


def proposal_path(repo: Repository, branch: str) -> Path:
    return state_folder(repo) / f"{branch.rpartition('/')[2]}.json"


def state_folder(repo: Repository) -> Path:
    """Inside git's own folder, where it lives as long as the branches that it describes."""
    return repo.common_dir / "rowen-lessons"
