"""Where a session works: which checkout holds a path, and which branch is out there."""

import os
import re
from collections.abc import Callable

WORKTREE = re.compile(r"/(?:\.\w+/worktrees|\.worktrees)/[^/]+")


class Place:
    """A session's folder and its project's root, judged by their paths alone, as in a backtest."""

    def __init__(
        self,
        cwd: str,
        root: str = "",
        branch_of: Callable[[str], str] | None = None,
        worktrees: list[str] | None = None,
    ) -> None:
        """`worktrees` gains each one that a call adds. Pass one list for a whole session."""
        self.cwd = normal(cwd)
        self.root = normal(root or cwd)
        self.branch_of = branch_of or (lambda folder: "")
        self.worktrees = [] if worktrees is None else worktrees

    def checkout_of(self, path: str) -> str | None:
        """The root of the project's checkout that holds a path.

        It is None in another repository, and empty where there is known to be no repository.
        """
        for root in (*self.worktrees, self.root, self.cwd):
            if is_within(path, root):
                worktree = WORKTREE.match(path, len(root))
                return path[: worktree.end()] if worktree else root
        return None


class LivePlace(Place):
    """A place as the disk shows it now. Starting git would cost more than a whole hook."""

    def __init__(self, cwd: str, root: str = "") -> None:
        super().__init__(cwd, root, head_branch)
        own = _checkout_above(self.cwd)
        self.repository = _common_folder(own) if own else None

    def checkout_of(self, path: str) -> str | None:
        checkout = _checkout_above(path)
        if not self.repository:  # A plain folder, which may hold repositories.
            root = super().checkout_of(path)
            return (checkout or root) if root else (None if checkout else "")
        if not checkout:
            return ""
        return checkout if _common_folder(checkout) == self.repository else None


def normal(path: str) -> str:
    return os.path.normpath(path).replace(os.sep, "/")


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def head_branch(folder: str) -> str:
    """The branch that is checked out at a folder. Empty if there is none."""
    checkout = _checkout_above(folder)
    head = _first_line(os.path.join(_git_folder(checkout), "HEAD")) if checkout else ""
    branch = head.partition("ref: refs/heads/")[2]
    return "" if branch == ".invalid" else branch  # A reftable keeps HEAD elsewhere.


def has_branch(folder: str, name: str) -> bool:
    """Whether the repository at a folder has a local branch of that name."""
    checkout = _checkout_above(folder)
    if not checkout:
        return False
    common, ref = _common_folder(checkout), f"refs/heads/{name}"
    if os.path.isfile(os.path.join(common, ref)):
        return True
    try:
        with open(os.path.join(common, "packed-refs"), "rb") as file:
            return os.fsencode(f" {ref}\n") in file.read()
    except (OSError, ValueError):
        return False


def _checkout_above(path: str) -> str:
    while not os.path.exists(os.path.join(path, ".git")):
        path, below = os.path.dirname(path), path
        if path == below:
            return ""
    return path


def _git_folder(checkout: str) -> str:
    link = _first_line(os.path.join(checkout, ".git")).partition("gitdir: ")[2]
    return os.path.join(checkout, link or ".git")


def _common_folder(checkout: str) -> str:
    """What all the worktrees of one repository share."""
    folder = _git_folder(checkout)
    return os.path.realpath(os.path.join(folder, _first_line(os.path.join(folder, "commondir"))))


def _first_line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(4096)).strip()
    except (OSError, ValueError):
        return ""
