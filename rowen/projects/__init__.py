"""Which project a working directory belongs to."""

import os
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from rowen.errors import RowenError
from rowen.home.settings import Projects

UNKNOWN = "unknown"
WORKTREE_SUFFIX = re.compile(r"/(?:\.claude/worktrees|\.worktrees|\.git/worktrees)/.*$")
REMOTE = re.compile(r"^(?:\w+://)?(?:[^/]*@)?([^/:]{2,})(?::\d+(?=/))?[:/]+(.+?)(?:\.git)?/*$")


def find_project(directory: str | os.PathLike[str], config: Projects) -> str:
    """The project of a folder on this machine."""
    folder = str(Path(directory).expanduser().resolve())
    return aliased(folder, identify_folder(folder), config)


def aliased(directory: str, identity: str, config: Projects) -> str:
    """The configured alias that covers a folder or its identity, else the identity."""
    for alias, patterns in config.aliases.items():
        if matches(patterns, directory, identity):
            return alias
    return identity


def is_excluded(directory: str, identity: str, config: Projects) -> bool:
    return matches(config.exclude, directory, identity, aliased(directory, identity, config))


def matches(patterns: list[str], *names: str) -> bool:
    """Whether a shell-style pattern covers one of the names, or a folder above it."""
    return any(
        fnmatchcase(f"{_portable(name)}/".lower(), f"{_portable(pattern).rstrip('/')}/*".lower())
        for pattern in map(os.path.expanduser, patterns)
        for name in names
    )


def identify_folder(directory: str) -> str:
    """The git remote, else git's common directory, else the path less any worktree suffix."""
    if not directory:
        return UNKNOWN
    checkout = WORKTREE_SUFFIX.sub("", _portable(directory))
    for folder in (directory, checkout):
        if os.path.isabs(folder) and os.path.isdir(folder) and (identity := git_identity(folder)):
            return identity
    return checkout


def git_identity(folder: str) -> str | None:
    try:
        import git
    except ImportError:
        raise RowenError("Rowen needs git to tell projects apart, and it is not on PATH.") from None

    try:
        repo = git.Repo(folder, search_parent_directories=True, expand_vars=False)
    except (git.InvalidGitRepositoryError, git.NoSuchPathError, PermissionError):
        return None
    # Git takes a configuration in any encoding, and GitPython only in UTF-8.
    with repo, suppress(UnicodeDecodeError):
        for remote in sorted(repo.remotes, key=lambda remote: remote.name != "origin"):
            url = str(remote.config_reader.get_value("url", ""))
            if not url.startswith((".", "file:")) and (address := REMOTE.match(url)):
                return f"{address[1]}/{address[2]}".lower()
    return _portable(os.path.realpath(repo.common_dir)).removesuffix("/.git")


@cache
def _portable(path: str) -> str:
    return path.replace("\\", "/").rstrip("/") or "/"
