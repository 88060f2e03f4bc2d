"""Pushing a harvest branch and opening its one draft pull request. Nothing here merges."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from rowen.engine.dag import task
from rowen.errors import RequiredToolMissing, RowenError
from rowen.privacy.secrets import redact
from rowen.projects.remotes import REMOTE
from rowen.schemas.lessons import Proposal
from rowen.tasks.lessons.proposal import proposal_path
from rowen.tasks.lessons.repository import HARVEST_PREFIX, Repository
from rowen.tasks.lessons.screening import refuse_leak
from rowen.tasks.lessons.setup import Setup
from rowen.tasks.lessons.window import advance_marker

GH_SECONDS = 120
QUIET_GH = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false"}
ADDRESS = re.compile(r"https?://\S+/pull/\d+")


def require_gh() -> None:
    if not shutil.which("gh"):
        raise RequiredToolMissing(
            "Opening a pull request needs GitHub's gh on the PATH. Install it, or pass --no-pr."
        )


def _remote_and_base(repo: Repository) -> tuple[str, str]:
    main = repo.default_branch()
    if main is None:
        raise RowenError(
            "A pull request needs a remote with a main branch, and this repository knows of none. "
            "Push or fetch it first, or pass --no-pr."
        )
    remote = repo.remotes()[0]
    return remote, main.removeprefix(f"{remote}/")


@task
def fetch_harvest_branches(setup: Setup) -> None:
    """Branches from other clones hold lessons too, and their names cannot be used again."""
    repo = setup.repo
    remote, _ = _remote_and_base(repo)
    address = repo.git("remote", "get-url", "--push", remote)
    refspec = f"+refs/heads/{HARVEST_PREFIX}*:refs/remotes/{remote}/{HARVEST_PREFIX}*"
    repo.git("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--", address, refspec)


@task
def open_pull_request(setup: Setup, proposal: Proposal, is_resumed: bool = False) -> str:
    """Safe to repeat from any point. The marker moves last, once the pull request exists."""
    repo = setup.repo
    refuse_leak(setup.leaks, proposal.branch, proposal.title, proposal.body)
    try:
        # An earlier try may have opened one, and a person may have closed it since.
        address = _existing_pull_request(repo, proposal) if is_resumed else None
        address = address or _push_and_create(repo, proposal)
    except RowenError as error:
        raise RowenError(
            f"{error}\nThe drafts are kept on {proposal.branch}, and the marker has not moved. "
            "The next run opens the pull request."
        ) from None
    advance_marker(repo, proposal.head)
    proposal_path(repo, proposal.branch).unlink()
    return address


def _existing_pull_request(repo: Repository, proposal: Proposal) -> str | None:
    viewed = gh(repo, "view", proposal.branch, "--json", "url", "--jq", ".url")
    found = ADDRESS.search(viewed.stdout)
    return found[0] if found else None


def _push_and_create(repo: Repository, proposal: Proposal) -> str:
    remote, base = _remote_and_base(repo)
    reference = f"refs/heads/{proposal.branch}"
    repo.git("push", "--quiet", "--no-follow-tags", remote, f"{reference}:{reference}")
    with tempfile.TemporaryDirectory() as folder:
        body = Path(folder, "body.md")
        body.write_bytes(proposal.body.encode())
        created = gh(
            repo,
            *("create", "--draft", "--base", base, "--head", proposal.branch),
            *("--title", proposal.title, "--body-file", str(body)),
        )
    if created.returncode == 0 and created.stdout.strip():
        return created.stdout.split()[-1]
    if "already exists" in created.stderr and (found := ADDRESS.search(created.stderr)):
        return found[0]
    raise RowenError(f"`gh pr create` failed: {redact(created.stderr.strip())}")


def gh(repo: Repository, *arguments: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            [shutil.which("gh") or "gh", "pr", *arguments],
            cwd=repo.root,
            env={**_gh_target(repo), **os.environ, **QUIET_GH},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=GH_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise RowenError(f"gh did not answer within {GH_SECONDS} seconds.") from None


def _gh_target(repo: Repository) -> dict[str, str]:
    """Among several remotes gh prefers `upstream`, where the branch was not pushed."""
    pushed_to, *others = repo.remotes()
    address = REMOTE.match(repo.git("config", f"remote.{pushed_to}.url")) if others else None
    return {"GH_REPO": f"{address[1]}/{address[2]}"} if address else {}
