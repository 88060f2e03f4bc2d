"""The agents that Rowen has hooks for, and which of them are set up on this machine."""

import os
from contextlib import suppress
from pathlib import Path

from rowen.agents.claude import settings as claude
from rowen.agents.codex import settings as codex
from rowen.agents.copilot import settings as copilot
from rowen.agents.gemini import settings as gemini
from rowen.agents.hooks_file import HooksFile
from rowen.agents.installer import Installer
from rowen.errors import RowenError

INSTALLERS = {one.INSTALLER.agent: one.INSTALLER for one in (claude, codex, gemini, copilot)}


def found_agents() -> list[Installer]:
    """With none found it is Claude Code, which an editor may run without it being on the PATH."""
    return [one for one in INSTALLERS.values() if one.is_found()] or [claude.INSTALLER]


def user_file(installer: Installer) -> HooksFile:
    return HooksFile(installer, installer.hooks_path())


def agents_with_hooks() -> list[Installer]:
    """Those whose user-wide settings have Rowen's hooks or plugin. Only files are read."""
    return [file.installer for file in map(user_file, INSTALLERS.values()) if _has_hooks(file)]


def has_hooks_in(directory: str, installer: Installer) -> bool:
    """Whether a folder's own settings have them, as after `rowen init --settings FILE`."""
    shared = Path(directory, f".{installer.agent}", installer.hooks_file)
    paths = (shared, shared.with_suffix(".local.json"))
    return any(_has_hooks(HooksFile(installer, path)) for path in paths if os.path.isfile(path))


def _has_hooks(file: HooksFile) -> bool:
    with suppress(RowenError, OSError):
        text = file.read()
        return file.has_hook(text) or file.has_plugin_for(text)
    return False
