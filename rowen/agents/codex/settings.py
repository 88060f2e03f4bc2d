"""Rowen's hooks and MCP server in Codex CLI."""

from rowen.agents.folders import codex_folders
from rowen.agents.installer import END, START, Installer, Trigger

INSTALLER = Installer(
    agent="codex",
    title="Codex CLI",
    folder=lambda: codex_folders()[0].parent,
    hooks_file="hooks.json",
    triggers=(
        Trigger("SessionStart", START),
        Trigger("SubagentStart", "subagent-start"),
        Trigger("UserPromptSubmit", "prompt"),
        Trigger("PreToolUse", "pre-tool"),
        # A patch that fails fires nothing, so only commands can earn a hint.
        Trigger("PostToolUse", "post-tool", matcher="^Bash$"),
        Trigger("Stop", "stop"),
        # Codex warns of a longer one at every start.
        Trigger("SessionEnd", END, timeout_seconds=3),
    ),
    servers_path=lambda folder: folder / "config.toml",
    # Codex passes on few variables, and this one says where its sessions are.
    server_options={"env_vars": ["CODEX_HOME"]},
    last_step="Codex skips a new or changed hook until you trust it: start `codex`, type /hooks.",
)
