"""Rowen's hooks and MCP server in Gemini CLI."""

from rowen.agents.folders import gemini_folders
from rowen.agents.installer import END, START, Installer, Json, Trigger, hook_group


def _entry(trigger: Trigger, command: str) -> Json:
    """Gemini counts in milliseconds, and shows a hook's whole command unless it has a name."""
    group = hook_group(trigger, command)
    group["hooks"][0].update(name=f"rowen-{trigger.event}", timeout=trigger.timeout_seconds * 1000)
    return group


def _off_switch(settings: Json) -> str | None:
    match settings:
        case {"hooksConfig": {"enabled": False}}:
            return "hooksConfig.enabled"
    return None


INSTALLER = Installer(
    agent="gemini",
    title="Gemini CLI",
    folder=lambda: gemini_folders()[0].parent,
    hooks_file="settings.json",
    # There is no event for a subagent's start: it is briefed at the call that starts it.
    triggers=(
        Trigger("SessionStart", START),
        Trigger("BeforeAgent", "prompt"),
        Trigger("BeforeTool", "pre-tool"),
        # For every tool, since Gemini hears a guard's reminder only after the call.
        Trigger("AfterTool", "post-tool"),
        Trigger("AfterAgent", "stop"),
        Trigger("SessionEnd", END),
    ),
    servers_path=lambda folder: folder / "settings.json",
    entry=_entry,
    allows_comments=True,
    off_switch=_off_switch,
)
