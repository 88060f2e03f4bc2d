"""The repo that the harness manages, the workspace around it, and its sessions' markers."""

import glob
import json
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rowen.errors import RowenError
from rowen.projects.workspaces import STATE, children, is_managed, workspace_above

if TYPE_CHECKING:
    from rowen.schemas.harvest import Options

UNRESOLVED = re.compile(r"\$\{[^}]*\}|\[shell command execution disabled by policy\]")
# A session is armed before its transcript is first written.
JUST_ARMED_SECONDS = 3600
FIRST_ENTRY_BYTES = 1 << 20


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


@dataclass(frozen=True)
class Marker:
    """The file by which the harness says that a session is working on a goal."""

    path: Path
    goal_id: str | None
    repo_name: str | None
    transcript_path: str
    armed_at: float

    @property
    def session_id(self) -> str:
        return self.path.stem

    def transcript(self) -> Path | None:
        from rowen.agents.claude import reader as claude

        if self.transcript_path and os.path.isfile(self.transcript_path):
            return Path(self.transcript_path).resolve()
        pattern = f"*/{glob.escape(self.session_id)}.jsonl"
        found = (path for folder in claude.folders() for path in sorted(folder.glob(pattern)))
        return next((path.resolve() for path in found), None)

    def transcript_roots(self) -> list[Path]:
        """The session's transcript, and wherever its subagents' are."""
        transcript = self.transcript()
        if not transcript:
            return []
        beside = sorted(transcript.parent.glob("agent-*.jsonl"))
        return [transcript, transcript.with_suffix(""), *filter(self._is_own_subagent, beside)]

    def is_dead(self) -> bool:
        is_new = time.time() - self.armed_at < JUST_ARMED_SECONDS
        return bool(self.transcript_path) and not is_new and not self.transcript()

    def goal_prompt(self, repo: Path) -> str | None:
        """The goal's tracked copy, else the marker that holds its text, relative to the repo."""
        if not self.goal_id:
            return None
        copies = (
            path
            for goal_id in (self.goal_id, self.goal_id.partition("T")[0])
            for path in sorted(repo.glob(f"docs/dev-loops/*/goal_prompt_{glob.escape(goal_id)}.md"))
        )
        return next(copies, self.path).relative_to(repo).as_posix()

    def _is_own_subagent(self, path: Path) -> bool:
        with path.open("rb") as file:
            return f'"{self.session_id}"'.encode() in file.readline(FIRST_ENTRY_BYTES)


def load_markers(repo: Path, warnings: list[str]) -> list[Marker]:
    markers = []
    for path in sorted((repo / STATE / "managed").glob("*.json")):
        try:
            fields = json.loads(path.read_bytes())
            goal_id, name = fields.get("goal_id"), fields.get("repo")
            armed_at = float(fields.get("armed_ts") or path.stat().st_mtime)
            transcript = os.path.expanduser(fields.get("jsonl_path") or "")
        except FileNotFoundError:
            continue
        except (ValueError, AttributeError, TypeError):
            warnings.append(f"{path} is not a marker that can be read. It was left as it is.")
            continue
        markers.append(Marker(path, str(goal_id) if goal_id else None, name, transcript, armed_at))
    return markers


def refuse_managed_caller(options: "Options") -> None:
    """A harvest may be started by one of the harness's skills, from any of its sessions."""
    session_id = (
        options.session_id
        or os.environ.get("CLAUDE_SESSION_ID")
        or os.environ.get("CLAUDE_CODE_SESSION_ID")
    )
    home = options.home or os.environ.get("ROWEN_HOME")
    # A skill's placeholder that was not filled in would be taken for a relative path.
    for value in map(str, [*options.paths, options.project, home, session_id]):
        if placeholder := UNRESOLVED.search(value):
            raise RowenError(
                f"{placeholder[0]} was not expanded in {value!r}. Nothing was read or written."
            )
    folders = {Path.cwd(), Path(options.project or ".").expanduser()}
    if any(is_managed(session_id, folder) for folder in folders):
        raise RowenError(
            f"Session {session_id} is a managed goal session, which must not harvest itself. "
            "Run the harvest from another session, or on a schedule."
        )
