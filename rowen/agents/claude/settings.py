"""Rowen's hooks in Claude Code's `settings.json`."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct, field

from rowen.agents.claude import reader as claude
from rowen.errors import RowenError
from rowen.files import json_text

START, END = "SessionStart", "SessionEnd"
EVENTS = {START: "session-start", END: "session-end"}
PLUGINS = {START: "rowen", END: "rowen-auto-harvest"}
TIMEOUT_SECONDS = 10
# A command that does more than run Rowen's hook is the user's own.
OWN_COMMAND = re.compile(
    r"""(?:'[^']*'|[^;&|'])*?(?:'[^']*[/\\]|'|(?<![\w.-]))rowen(?:\.exe)?["']?"""
    r" hook session-(?:start|end)"
    r"""(?: --home (?:'[^']*'|"[^"]*"|[^\s;&|'"])+)?"""
)


class Hook(Struct):
    command: str = ""


class Group(Struct):
    hooks: list[Hook] = []


class Hooks(Struct):
    start: list[Group] | None = field(default=None, name=START)
    end: list[Group] | None = field(default=None, name=END)


class Settings(Struct, rename="camel"):
    """The parts that Rowen looks at."""

    hooks: Hooks | None = None
    enabled_plugins: dict[str, object] = {}

    def groups(self, event: str) -> list[Group] | None:
        if not self.hooks:
            return None
        return self.hooks.start if event == START else self.hooks.end

    def own_hooks(self, event: str) -> list[tuple[json_text.Keys, str]]:
        """Where each of Rowen's hooks for an event is, and its command."""
        return [
            (("hooks", event, group_at, "hooks", hook_at), hook.command)
            for group_at, group in enumerate(self.groups(event) or [])
            for hook_at, hook in enumerate(group.hooks)
            if OWN_COMMAND.fullmatch(hook.command)
        ]

    def has_plugin_for(self, event: str) -> bool:
        enabled = (name for name, is_enabled in self.enabled_plugins.items() if is_enabled)
        return any(name.partition("@")[0] == PLUGINS[event] for name in enabled)


def user_settings() -> Path:
    return claude.folders()[0].with_name("settings.json")


def parse(text: str, path: Path) -> Settings:
    try:
        return msgspec.convert(json.loads(text.strip() or "{}"), Settings)
    except ValueError as error:
        raise RowenError(
            f"{path} cannot be read as Claude Code's settings: {error}. Nothing was changed."
        ) from None


def with_hooks(
    text: str, path: Path, wanted: Mapping[str, bool | None], command_for: Callable[[str], str]
) -> str:
    """Install or remove each event's hook. With None, an installed one is only updated."""
    for event, choice in wanted.items():
        settings = parse(text, path)
        is_wanted = bool(settings.own_hooks(event)) if choice is None else choice
        # If the plugin has this hook too, the agent would be told everything twice.
        is_needed = is_wanted and not settings.has_plugin_for(event)
        text = with_hook(text, path, event, command_for(EVENTS[event]) if is_needed else None)
    return text


def with_hook(text: str, path: Path, event: str, command: str | None) -> str:
    """`text` with `command` as Rowen's only hook for an event; with None, it has none."""
    wanted = [command] if command else []
    if [found for _, found in parse(text, path).own_hooks(event)] == wanted:
        return text
    while own := parse(text, path).own_hooks(event):
        keys, _ = own[0]
        # A group that keeps only its matcher is of no use.
        is_alone = len(json_text.container(text, keys[:-1])[1]) == 1
        text = json_text.without(text, keys[:-2] if is_alone else keys)
    if not command:
        return text
    text = text if text.strip() else "{}\n"
    settings = parse(text, path)
    group = {"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]}
    if settings.hooks is None:
        return json_text.with_added(text, ["hooks"], {event: [group]})
    if (groups := settings.groups(event)) is None:
        return json_text.with_added(text, ["hooks", event], [group])
    return json_text.with_added(text, ["hooks", event, len(groups)], group)
