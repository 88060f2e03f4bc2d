"""Which project a working directory belongs to."""

import os
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from rowen.errors import RowenError
from rowen.home.settings import Projects
from rowen.projects.joins import Joins, joined
from rowen.projects.layouts import checkout_of, is_user_home, portable
from rowen.projects.remotes import is_remote, remote_name

UNKNOWN = "unknown"


def find_project(
    directory: str | os.PathLike[str], config: Projects, joins: Joins | None = None
) -> str:
    """The project of a folder on this machine."""
    folder = str(Path(directory).expanduser().resolve())
    return aliased(folder, identify_folder(folder), config, joins)


def aliased(directory: str, identity: str, config: Projects, joins: Joins | None = None) -> str:
    """The configured alias that covers a folder or its identity, else the identity as joined."""
    name = joined(identity, joins) if joins else identity
    for alias, patterns in config.aliases.items():
        if {f"={identity}", f"={name}"} & {*patterns} or matches(
            patterns, directory, identity, name
        ):
            return alias
    return name


def is_excluded(directory: str, identity: str, config: Projects) -> bool:
    return matches(config.exclude, directory, identity, aliased(directory, identity, config))


def matches(patterns: list[str], *names: str) -> bool:
    """Whether a shell-style pattern covers one of the names, or a folder above it."""
    return any(
        fnmatchcase(f"{portable(name)}/".lower(), f"{portable(pattern).rstrip('/')}/*".lower())
        for pattern in map(os.path.expanduser, patterns)
        for name in names
    )


def identify_folder(directory: str) -> str:
    """The git remote, else git's common directory, else the path of the folder's checkout."""
    if not directory:
        return UNKNOWN
    checkout = checkout_of(directory)
    for folder in (directory, checkout):
        if os.path.isabs(folder) and os.path.isdir(folder) and (identity := git_identity(folder)):
            return identity
    above = _checkout_above(checkout)
    return (above and git_identity(above)) or checkout


def identify_again(directory: str, identity: str) -> str:
    """A stored identity, with what can be learnt now. Only a path can be bettered."""
    if is_remote(identity) or identity == UNKNOWN:
        return identity
    return identify_folder(directory if is_user_home(identity) else identity)


def _checkout_above(folder: str) -> str | None:
    """The checkout that a removed folder was part of, unless it may have been a clone itself."""
    if not os.path.isabs(folder) or os.path.isdir(folder):
        return None
    root = next((one for one in Path(folder).parents if os.path.exists(one / ".git")), None)
    if not root or is_user_home(root.as_posix()) or not git_identity(str(root)):
        return None
    import git

    inner = f"./{Path(folder).relative_to(root).as_posix()}/"
    status, _, _ = git.Git(root).check_ignore(
        inner, with_extended_output=True, with_exceptions=False
    )
    return None if status == 0 and "worktrees/" not in inner else str(root)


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
            if name := remote_name(str(remote.config_reader.get_value("url", ""))):
                return name
    return portable(os.path.realpath(repo.common_dir)).removesuffix("/.git")
