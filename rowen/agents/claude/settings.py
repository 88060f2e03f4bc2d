"""Rowen's hooks in Claude Code."""

from rowen.agents.claude import reader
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

INSTALLER = Installer(
    agent="claude",
    title="Claude Code",
    folder=lambda: reader.folders()[0].parent,
    hooks_file="settings.json",
    triggers=TRIGGERS,
    plugins={trigger.event: "rowen" for trigger in TRIGGERS} | {END: "rowen-auto-harvest"},
    off_switch=lambda settings: "disableAllHooks" if settings.get("disableAllHooks") else None,
)
