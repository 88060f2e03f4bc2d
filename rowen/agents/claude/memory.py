"""Where Claude Code keeps its memory of a project."""

import re
from contextlib import suppress
from pathlib import Path

from rowen.agents.claude.reader import folders


def memory_folder_of(checkout: Path) -> Path:
    """A repository and all of its worktrees have one folder, which may not exist."""
    if (checkout / ".git").is_file():
        import git

        with suppress(git.GitError), git.Repo(checkout) as repo:
            common = Path(repo.common_dir).resolve()
            checkout = common.parent if common.name == ".git" else checkout
    name = re.sub(r"[^A-Za-z0-9]", "-", str(checkout))
    places = [projects / name / "memory" for projects in folders()]
    return next(filter(Path.is_dir, places), places[0])
