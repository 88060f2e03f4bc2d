"""Rowen's hooks and MCP server in Claude Code."""

import os
from pathlib import Path

from rowen.agents.folders import claude_folders
from rowen.agents.installer import END, START, Installer, Trigger

TRIGGERS = (
    Trigger("SessionStart", START),
    Trigger("SubagentStart", "subagent-start"),
    Trigger("UserPromptSubmit", "prompt"),
    Trigger("PreToolUse", "pre-tool"),
    Trigger("PostToolUseFailure", "post-tool"),
    Trigger("Stop", "stop"),
    Trigger("SessionEnd", END),
)


def _servers_path(folder: Path) -> Path:
    """Claude Code keeps its own state in this file too, and rewrites it in every session."""
    if (older := folder / ".config.json").exists():
        return older
    return (folder if os.environ.get("CLAUDE_CONFIG_DIR") else folder.parent) / ".claude.json"


INSTALLER = Installer(
    agent="claude",
    title="Claude Code",
    folder=lambda: claude_folders()[0].parent,
    hooks_file="settings.json",
    triggers=TRIGGERS,
    servers_path=_servers_path,
    server_options={"type": "stdio"},
    plugins={trigger.event: "rowen" for trigger in TRIGGERS} | {END: "rowen-auto-harvest"},
    off_switch=lambda settings: "disableAllHooks" if settings.get("disableAllHooks") else None,
)
