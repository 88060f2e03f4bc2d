"""What `rowen init` needs to know of an agent. Each agent's `settings.py` has an `Installer`."""

import json
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rowen.errors import RowenError
from rowen.files import json_text

START, END = "session-start", "session-end"
TIMEOUT_SECONDS = 10

Json = dict[str, Any]


class Trigger(NamedTuple):
    """One of the agent's events, and the event of `rowen hook` that answers it."""

    name: str
    event: str
    matcher: str = ""
    timeout_seconds: int = TIMEOUT_SECONDS


def hook_group(trigger: Trigger, command: str) -> Json:
    """An entry in Claude Code's form, which Codex shares."""
    hook = {"type": "command", "command": command, "timeout": trigger.timeout_seconds}
    return ({"matcher": trigger.matcher} if trigger.matcher else {}) | {"hooks": [hook]}


class Installer(NamedTuple):
    agent: str
    """As in `--agent`. It is also the name of the agent's program."""
    title: str
    folder: Callable[[], Path]
    """Where the agent keeps the user's settings."""
    hooks_file: str
    """Within that folder."""
    triggers: tuple[Trigger, ...]
    servers_path: Callable[[Path], Path]
    """From that folder to the file that lists the user's MCP servers."""
    server_options: Mapping[str, object] = {}
    """What a server's entry has besides `command` and `args`."""
    entry: Callable[[Trigger, str], Json] = hook_group
    """What is added to a trigger's list to run a command."""
    new_file: str = "{}\n"
    allows_comments: bool = False
    plugins: Mapping[str, str] = {}
    """For an event, the plugin of Rowen's that has its hook too."""
    off_switch: Callable[[Json], str | None] = lambda settings: None
    """The setting in the hooks' file, if any, by which the user has turned all hooks off."""
    last_step: str = ""
    """What only the user can do, once the hooks are written."""

    def hooks_path(self) -> Path:
        return self.folder() / self.hooks_file

    def decode(self, text: str) -> object:
        plain = json_text.without_comments(text) if self.allows_comments else text
        return json.loads(plain if plain.strip() else "{}")

    def unreadable(self, path: Path, error: ValueError) -> RowenError:
        return RowenError(
            f"{path} cannot be read as {self.title}'s settings: {error}. It was left as it is."
        )

    def is_found(self) -> bool:
        return self.folder().is_dir() or bool(shutil.which(self.agent))
