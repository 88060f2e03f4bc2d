"""What a folder's path says about its repository, by where the worktree tools put things."""

import os
import re
from functools import cache
from glob import escape, iglob
from typing import NamedTuple

USER_HOME = re.compile(r"(?:[A-Za-z]:|/mnt/\w|/var)?(?:/(?:Users|home)/[^/]+|/root|/?)")
INSIDE_CHECKOUT = re.compile(r"/\.(?:claude[/-]worktrees|git/worktrees|worktrees|conductor)/")
# `git-worktrees` and its like hold the worktrees of many repositories.
BESIDE_CHECKOUT = re.compile(
    r"(.*?/(?!(?:git|my|all|ai|agents?|claude|codex|cursor|te?mp)[-._]+worktrees/)[^/.][^/]*?)"
    r"[-._]+worktrees/"
)
TOOL_POOLS = (
    re.compile(r"(?P<parent>.*?)/(?P<tool>\.codex/worktrees)/[^/]+/(?P<name>[^/]+)"),
    re.compile(
        r"(?P<parent>.*?)/(?P<tool>\.(?:cursor/|warp/|claude-)worktrees|conductor/workspaces)"
        r"/(?P<name>[^/]+)/"
    ),
)
OTHER_POOL = re.compile(r"(?P<parent>.*?)/(?P<tool>(?:\.[^/]+/)?[^/]*worktrees)/(?P<name>[^/]+)/")


class Pool(NamedTuple):
    """Worktrees that are kept away from their checkout, under its name."""

    key: str
    """The same for one person's worktrees of one name, whichever tool made them."""
    folder: str
    name: str
    is_known_layout: bool
    """If not, `name` may as well be an owner's or a branch's."""


def checkout_of(directory: str) -> str:
    """The checkout that a worktree lies in or beside; any other folder stands for itself."""
    path = portable(directory)
    inside, beside = INSIDE_CHECKOUT.search(path), BESIDE_CHECKOUT.match(path)
    found = [path[: inside.start()] if inside else "", beside[1] if beside else ""]
    return min((one for one in found if not _holds_repositories(one)), key=len, default=path)


@cache
def pool_of(path: str) -> Pool | None:
    for layout in (*TOOL_POOLS, OTHER_POOL):
        if found := layout.match(path):
            parent, tool, name = found.group("parent", "tool", "name")
            key = f"{parent}/*/{name}".lower()
            return Pool(key, f"{parent}/{tool}/{name}", name, layout is not OTHER_POOL)
    return None


def is_user_home(path: str) -> bool:
    """Or a drive's root. All of a person's repositories lie under these."""
    return bool(USER_HOME.fullmatch(path)) or path == portable(os.path.expanduser("~"))


def _holds_repositories(path: str) -> bool:
    if is_user_home(path):
        return True
    return not os.path.exists(f"{path}/.git") and any(
        map(os.path.isdir, iglob(f"{escape(path)}/*/.git"))
    )


@cache
def portable(path: str) -> str:
    return path.replace("\\", "/").rstrip("/") or "/"
