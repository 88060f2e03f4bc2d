"""The shell command that an agent's settings hold for one of Rowen's hooks.

Codex ties a person's trust to the command's text, so its form should not change.
"""

import shlex
import sys
from pathlib import Path

from rowen.home import Home

ENTRY = Path(__file__).with_name("entry.py")
# Gemini and Copilot block a call whose hook fails, as it does once Rowen is uninstalled.
FAIL_OPEN = " || exit 0"


def hook_command(home: Home, event: str, agent: str) -> str:
    """Full paths, since an agent started from an editor has neither the PATH nor ROWEN_HOME."""
    python = [Path(sys.executable).as_posix(), "-P", "-S", ENTRY.as_posix()]
    arguments = ["hook", event, "--agent", agent, "--home", home.path.as_posix()]
    return shlex.join([*python, *arguments]) + FAIL_OPEN
