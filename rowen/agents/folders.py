"""Where the agents keep transcripts. An idle harvest needs this alone, so it imports no reader."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from rowen.agents.copilot.folder import sessions_folder


def opencode_folders() -> list[Path]:
    """The stores alone: beside them are keys, logs and whole snapshots of projects."""
    folder = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser() / "opencode"
    usual = folder / (os.environ.get("OPENCODE_DB") or "opencode.db")
    return sorted({usual, *folder.glob("opencode*.db")})


def codex_folders() -> list[Path]:
    root = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()
    return [root / "sessions", root / "archived_sessions"]


def copilot_folders() -> list[Path]:
    return [Path(sessions_folder())]


def pi_folders() -> list[Path]:
    root = Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent")
    return [Path(os.environ.get("PI_CODING_AGENT_SESSION_DIR") or root / "sessions").expanduser()]


def gemini_folders() -> list[Path]:
    return [Path(os.environ.get("GEMINI_CLI_HOME") or "~").expanduser() / ".gemini" / "tmp"]


def cursor_folders() -> list[Path]:
    return [Path.home() / ".cursor" / "projects"]


def claude_folders() -> list[Path]:
    if configured := os.environ.get("CLAUDE_CONFIG_DIR"):
        # Commas separate folders, unless they are part of the name of one that exists.
        is_one = os.path.isdir(os.path.expanduser(configured.strip()))
        names = [configured] if is_one else configured.split(",")
        roots = [Path(name.strip()).expanduser() for name in names if name.strip()]
    else:
        roots = [Path.home() / ".claude", Path.home() / ".config" / "claude"]
    return [root / "projects" for root in roots]


def built_in_folders() -> list[str]:
    """The `folders()` of every reader that comes with Rowen."""
    agents = (
        opencode_folders,
        codex_folders,
        copilot_folders,
        pi_folders,
        gemini_folders,
        cursor_folders,
        claude_folders,
    )
    return [os.path.realpath(folder) for folders in agents for folder in folders()]


def named_roots(paths: Iterable[str | os.PathLike[str]]) -> list[str]:
    return [os.path.realpath(os.path.expanduser(path)) for path in paths]


def files_under(root: str, failures: list[str]) -> Iterator[str]:
    if os.path.isfile(root):
        yield root
        return
    for folder, _, names in os.walk(root, onerror=partial(note_unreadable, failures)):
        for name in names:
            yield os.path.join(folder, name)


def note_unreadable(failures: list[str], error: OSError) -> None:
    """Agents delete old transcripts, so one that has vanished is no failure."""
    if not isinstance(error, FileNotFoundError):
        failures.append(f"Cannot read {error.filename}: {error.strerror}.")
