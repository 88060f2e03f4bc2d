"""Committing the drafts to a branch, without touching the user's checkout or index."""

import shutil
from pathlib import Path

import msgspec

from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.files import write_atomically
from rowen.schemas.lessons import Draft, Proposal
from rowen.tasks.lessons.base import Base
from rowen.tasks.lessons.edits import edited_files
from rowen.tasks.lessons.markup import prose
from rowen.tasks.lessons.repository import Repository


@task
def commit_branch(repo: Repository, base: Base, drafts: list[Draft], proposal: Proposal) -> None:
    message = "\n".join([proposal.title, "", *(f"- {prose(draft.title)}" for draft in drafts)])
    commit = commit_in_worktree(repo, base, edited_files(base, drafts), proposal.files, message)
    # Saved before the branch exists, so that no crash leaves a branch which nobody will finish.
    write_atomically(proposal_path(repo, proposal.branch), msgspec.json.encode(proposal))
    repo.git("branch", "--no-track", proposal.branch, commit)


def commit_in_worktree(
    repo: Repository, base: Base, files: dict[str, bytes], expected: list[str], message: str
) -> str:
    """Nothing is checked out, and no git hook runs, so nothing can join the verified list."""
    folder = state_folder(repo) / "worktree"
    remove_worktree(repo, folder)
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
        return worktree.git("commit-tree", *signing(repo), "-p", base.commit, "-m", message, tree)
    finally:
        remove_worktree(repo, folder)


def signing(repo: Repository) -> list[str]:
    signs = repo.git("config", "--type=bool", "--default=false", "commit.gpgSign") == "true"
    return ["--gpg-sign"] if signs else []


def remove_worktree(repo: Repository, folder: Path) -> None:
    """Also one that a killed run left behind."""
    shutil.rmtree(folder, ignore_errors=True)
    repo.succeeds("worktree", "remove", "--force", "--force", str(folder))


def waiting_proposals(repo: Repository) -> list[Proposal]:
    """Branches that have no pull request yet, oldest first, unless deleted or merged by hand."""
    saved = sorted(state_folder(repo).glob("*.json"))
    proposals = (read_proposal(path) for path in saved)
    return [proposal for proposal in proposals if is_waiting(repo, proposal)]


def read_proposal(path: Path) -> Proposal:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Proposal)
    except msgspec.DecodeError:
        raise RowenError(f"{path} is damaged. Delete it and its branch to start again.") from None


def is_waiting(repo: Repository, proposal: Proposal) -> bool:
    """A branch whose files the main branch has already would make an empty pull request."""
    tip = repo.commit_of(f"refs/heads/{proposal.branch}")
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
