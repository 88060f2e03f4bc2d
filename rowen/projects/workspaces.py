"""The goal harness's workspace of repos, and whether it manages a session."""

import os
from pathlib import Path

STATE = Path(".claude", "dev-harness")


def workspace_above(directory: Path) -> Path | None:
    """The nearest folder, from this one upwards, that has `.mcp.json` and is not a repo."""
    for folder in (directory, *directory.parents):
        if (folder / ".mcp.json").is_file() and not (folder / ".git").exists():
            return folder
    return None


def children(workspace: Path) -> list[Path]:
    return sorted(child for child in workspace.iterdir() if child.is_dir())


def is_managed(session_id: str | None, directory: str | os.PathLike[str]) -> bool:
    """Whether a repo around this folder, or one of its workspace, has a marker for the session."""
    if not session_id:
        return False
    folder = Path(directory).resolve()
    workspace = workspace_above(folder)
    try:
        repos = [folder, *folder.parents, *(children(workspace) if workspace else [])]
        return any((repo / STATE / "managed" / f"{session_id}.json").exists() for repo in repos)
    except OSError:
        # What cannot be scanned may hold a marker.
        return True
