"""Where Copilot CLI keeps its files. Hooks import this, so it uses no `pathlib`."""

import os


def own_folder() -> str:
    return os.path.expanduser(os.environ.get("COPILOT_HOME") or "~/.copilot")


def sessions_folder() -> str:
    return os.path.join(own_folder(), "session-state")
