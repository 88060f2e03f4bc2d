"""Rowen's hooks and MCP server in GitHub Copilot CLI, where the hooks have a file of their own."""

from pathlib import Path

from rowen.agents.copilot.folder import own_folder
from rowen.agents.installer import END, START, Installer, Json, Trigger


def _entry(trigger: Trigger, command: str) -> Json:
    return {"type": "command", "bash": command, "timeoutSec": trigger.timeout_seconds}


INSTALLER = Installer(
    agent="copilot",
    title="Copilot CLI",
    folder=lambda: Path(own_folder()),
    hooks_file="hooks/rowen.json",
    triggers=(
        Trigger("sessionStart", START),
        # There is no event after a compaction, so the briefing waits for a prompt or a result.
        Trigger("preCompact", START),
        Trigger("subagentStart", "subagent-start"),
        Trigger("userPromptSubmitted", "prompt"),
        Trigger("preToolUse", "pre-tool"),
        # To Copilot, a command that ran is a success, whatever its exit code.
        Trigger("postToolUse", "post-tool"),
        Trigger("postToolUseFailure", "post-tool"),
        Trigger("agentStop", "stop"),
        Trigger("sessionEnd", END),
    ),
    servers_path=lambda folder: folder / "mcp-config.json",
    server_options={"type": "local", "tools": ["*"]},
    entry=_entry,
    new_file='{\n  "version": 1\n}\n',
)
