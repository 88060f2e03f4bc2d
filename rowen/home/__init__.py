"""Where Rowen keeps its state."""

import os
from pathlib import Path

from rowen.errors import RowenError


class Home:
    """The given folder, else `ROWEN_HOME`, else the platform's user data folder."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        chosen = folder or os.environ.get("ROWEN_HOME")
        if not chosen:
            import platformdirs

            chosen = platformdirs.user_data_dir("rowen", appauthor=False)
        self.path = Path(chosen).expanduser().absolute()
        self.config = self.path / "config.toml"
        self.register = self.path / "register.duckdb"
        self.active_issues = self.path / "active_issues.json"
        self.report = self.path / "report.html"
        self.deliveries = self.path / "deliveries"
        self.feed = self.path / "feed"
        self.advice = self.feed / "advice.json"
        self.dropped_decisions = self.feed / "dropped.json"
        self.waiting = self.feed / "waiting.json"
        self.folders = self.feed / "folders.json"
        self.joins = self.feed / "joins.json"
        self.origins = self.feed / "origins.json"
        self.passed_over = self.feed / "passed-over.txt"
        self.refused_servers = self.feed / "no-mcp"
        """An empty file for each agent that is to go without the MCP server, named after it."""
        self.sightings = self.feed / "sightings"
        self.guards = self.feed / "guards.json"
        self.team_links = self.path / "team.json"
        self.hints = self.feed / "hints.json"
        self.hook_state = self.feed / "sessions"
        """What the hooks remember of a session, in files named `<session id>.*`."""
        self.firings = self.feed / "firings"
        self.hooks_ran = self.feed / "ran"
        """An empty file for each agent, named after it, and touched whenever its hooks run."""
        self.model_cache = self.path / "cache"
        self.task_cache = self.path / "task-cache"
        self.spool = self.path / "spool"
        self.backups = self.path / "backups"
        self.search_index = self.path / "search.sqlite"

    def remove_search_index(self) -> None:
        """With the journal that a killed writer leaves. Hold the lock called `index`."""
        self.search_index.unlink(missing_ok=True)
        Path(f"{self.search_index}-journal").unlink(missing_ok=True)

    def delivery_logs(self) -> list[Path]:
        """The files in which the hook has logged its calls since they were last taken in."""
        return sorted(self.deliveries.glob("*.json"))

    def firing_logs(self) -> list[Path]:
        """The same for the guards and hints that have fired."""
        return sorted(self.firings.glob("*.json"))

    def has_logs(self) -> bool:
        return bool(self.delivery_logs() or self.firing_logs())

    def create(self) -> None:
        """Make the folder, readable by its owner alone."""
        if self.path.exists() and not self.path.is_dir():
            raise RowenError(f"Rowen's home, {self.path}, is a file. Name a folder with --home.")
        self.path.mkdir(parents=True, exist_ok=True)
        self.path.chmod(0o700)
