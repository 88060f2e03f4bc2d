"""The repo that the harness manages, and the workspace around it."""

import re
from collections.abc import Iterable
from pathlib import Path

from rowen.errors import RowenError

STATE = Path(".claude", "dev-harness")
UNRESOLVED = re.compile(r"\$\{[^}]*\}|\[shell command execution disabled by policy\]")


def refuse_unresolved(values: Iterable[object]) -> None:
    """A skill's placeholder that was not filled in would be taken for a relative path."""
    for value in values:
        if placeholder := UNRESOLVED.search(str(value)):
            raise RowenError(
                f"{placeholder[0]} was not expanded in {str(value)!r}. Nothing was read or written."
            )


def workspace_above(directory: Path) -> Path | None:
    """The nearest folder, from this one upwards, that has `.mcp.json` and is not a repo."""
    for folder in (directory, *directory.parents):
        if (folder / ".mcp.json").is_file() and not (folder / ".git").exists():
            return folder
    return None


def managed_repo(directory: Path) -> tuple[Path, Path]:
    """The repo that a folder is in, or a workspace's only managed repo; and the workspace."""
    workspace = workspace_above(directory)
    if not workspace:
        raise RowenError(
            f"Found no workspace (a folder with .mcp.json and no .git) at or above {directory}. "
            "Without one, neither the markers nor the private repos' names can be checked."
        )
    if directory == workspace:
        repos = [child for child in children(workspace) if (child / STATE).is_dir()]
    else:
        inside = [
            folder for folder in (directory, *directory.parents) if workspace in folder.parents
        ]
        repos = [f for f in inside if (f / STATE).is_dir() or (f / ".git").exists()][:1]
    if len(repos) != 1:
        raise RowenError(f"Cannot tell which repo in {workspace} is meant. Name it with --project.")
    return repos[0], workspace


def private_names(repo: Path, workspace: Path) -> list[str]:
    """The names of the workspace's other repos."""
    return [
        child.name
        for child in children(workspace)
        if (child / ".git").exists() and not repo.is_relative_to(child.resolve())
    ]


def children(workspace: Path) -> list[Path]:
    return sorted(child for child in workspace.iterdir() if child.is_dir())
