"""What the real Claude Code sends its model when a session starts with Rowen's hook."""

import json
import tempfile
from pathlib import Path

from rowen.feed.command import hook_command
from rowen.home import Home
from tests.support.clients import Claude

PROMPT = "Count the pages."


def next_request(project, home=None):
    """The text of a new session's first request in the folder `project`.

    `home` is Rowen's, by default the test's own. Without Claude Code this skips the test, so call
    it last.
    """
    hook = {"type": "command", "command": hook_command(home or Home(), "session-start", "claude")}
    with tempfile.TemporaryDirectory() as user, Claude(Path(user), Path(project)) as claude:
        settings = {"hooks": {"SessionStart": [{"hooks": [hook]}]}}
        (claude.folder / "settings.json").write_text(json.dumps(settings))
        return next(asked.text for asked in claude.session(PROMPT) if PROMPT in asked.text)
