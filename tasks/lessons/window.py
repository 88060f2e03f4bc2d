"""Which commits a run reads, and the marker that says where the last one ended."""

import re

from rowen import clock
from rowen.engine.dag import task
from rowen.errors import RowenError, UsageError
from rowen.files import read_text, write_atomically
from rowen.schemas.lessons import SHORT_SHA, Window
from rowen.tasks.lessons.repository import Repository
from rowen.tasks.lessons.setup import Setup
from rowen.text import counted

MARKER = ".claude/task-state/.last-harvest-sha"
FIRST_RUN_COMMITS = 30
FULL_SHA = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class InvalidMarker(RowenError):
    def __init__(self, problem: str) -> None:
        super().__init__(
            f"invalid_marker: {MARKER} {problem} To go on, pass --since SHA or --since DATE, "
            f"or delete the marker to scan the last {FIRST_RUN_COMMITS} commits."
        )


@task
def choose_window(setup: Setup, since: str | None) -> Window | None:
    return find_window(setup.repo, since)


def find_window(repo: Repository, since: str | None) -> Window | None:
    """None for a repository with no commits."""
    head = repo.find_commit("HEAD")
    if head is None:
        return None
    if since is not None:
        return _window_since(repo, head, since.strip())
    marker = read_marker(repo)
    if marker is None:
        return Window(head, "first-run")
    if not repo.is_ancestor(marker, head):
        raise InvalidMarker(
            f"names {marker[:SHORT_SHA]}, which is not reachable from HEAD. History may have been "
            f"rewritten, or the marker set on another branch.{_shallow_hint(repo)}"
        )
    return Window(head, "marker", marker)


def _window_since(repo: Repository, head: str, since: str) -> Window:
    if commit := repo.find_commit(since):
        if not repo.is_ancestor(commit, head):
            raise UsageError(
                f"--since {since} is not reachable from HEAD. Name a commit that is, such as the "
                f"one that `git merge-base HEAD {commit[:SHORT_SHA]}` prints."
            )
        return Window(head, "since", commit)
    try:
        moment = clock.parse_moment(since)
    except UsageError:
        raise UsageError(
            f"--since {since!r} is neither a commit of this repository, a date (2026-03-01) nor "
            f"an age (7d, 2w).{_shallow_hint(repo)}"
        ) from None
    return Window(head, "date", f"{moment.isoformat(timespec='seconds')}Z")


def _shallow_hint(repo: Repository) -> str:
    is_shallow = bool(repo.shallow_commits())
    return " This clone is shallow: `git fetch --unshallow` gets the rest." if is_shallow else ""


def log_arguments(window: Window) -> list[str]:
    """The arguments with which `git log` lists the window."""
    if window.since is None:
        return [f"--max-count={FIRST_RUN_COMMITS}", window.head]
    if window.origin == "date":
        seconds = clock.epoch_seconds(clock.parse_moment(window.since))
        return [f"--max-age={max(0, int(seconds))}", window.head]
    return [f"{window.since}..{window.head}"]


def describe_window(window: Window) -> str:
    head, commits = window.head[:SHORT_SHA], counted(window.commits, "commit")
    if window.since is None:
        return f"the last {commits} up to {head} (first run: no marker)"
    if window.origin == "date":
        return f"{window.since} to {head}, {commits}"
    origin = "the marker" if window.origin == "marker" else "--since"
    return f"{window.since[:SHORT_SHA]}..{head}, {commits} (from {origin})"


def read_marker(repo: Repository) -> str | None:
    path = repo.root / MARKER
    if path.is_symlink() or path.is_dir():
        raise InvalidMarker("is not a regular file.")
    if not path.exists():
        return None
    try:
        marker = read_text(path).strip().lower()
    except RowenError:
        marker = ""
    if not FULL_SHA.fullmatch(marker):
        raise InvalidMarker("does not hold one full commit id.")
    return marker


def advance_marker(repo: Repository, head: str) -> None:
    """Never moves it back, and never writes through a link."""
    try:
        marker = read_marker(repo)
    except InvalidMarker:
        (repo.root / MARKER).unlink()
        marker = None
    if marker and repo.is_ancestor(head, marker) and repo.is_ancestor(marker, "HEAD"):
        return
    write_atomically(repo.root / MARKER, f"{head}\n")
