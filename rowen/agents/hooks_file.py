"""Finding, adding and removing Rowen's hooks in the JSON file where an agent keeps its hooks."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from rowen.agents.installer import START, Installer, Json, Trigger
from rowen.files import edits, json_text

# A command that does more than run Rowen's hook is the user's own.
OWN_COMMAND = re.compile(
    r"""(?:'[^']*'|"'"|(?!"'")[^;&|'])*?(?:'[^']*[/\\]|'|(?<![\w.-]))"""
    r"""rowen(?:\.exe|/feed/entry\.py)?["']? hook [a-z-]+"""
    r"""(?: --(?:home|agent) (?:'[^']*'|"[^"]*"|[^\s;&|'"])+)*(?: \|\| exit 0)?"""
)


class Entry(Struct):
    """A hook, or a group of them."""

    command: str = ""
    bash: str = ""
    hooks: list["Entry"] = []


class OwnHook(NamedTuple):
    entry: json_text.Keys
    """Where it is; or its group, if that holds nothing else and so is of no use without it."""
    command_keys: json_text.Keys
    command: str


class HooksFile(NamedTuple):
    installer: Installer
    path: Path

    def read(self) -> str:
        return edits.load(self.path).text

    def parse(self, text: str) -> Json:
        """Raises unless the parts that Rowen touches are as the agent expects them."""
        try:
            settings = msgspec.convert(self.installer.decode(text), Json)
            hooks = msgspec.convert(settings.get("hooks", {}), Json)
            for trigger in self.installer.triggers:
                msgspec.convert(hooks.get(trigger.name, []), list[Entry])
        except ValueError as error:
            raise self.installer.unreadable(self.path, error) from None
        return settings

    def own_hooks(self, text: str, trigger: Trigger) -> list[OwnHook]:
        listed = self.parse(text).get("hooks", {}).get(trigger.name, [])
        return list(_own_among(msgspec.convert(listed, list[Entry]), ("hooks", trigger.name)))

    def own_part(self, text: str) -> str:
        """The file as it would be with nothing but Rowen's hooks."""
        settings: Any = self.parse(text)
        hooks = {
            trigger.name: [reduce(getitem, hook.entry, settings) for hook in own]
            for trigger in self.installer.triggers
            if (own := self.own_hooks(text, trigger))
        }
        return json.dumps({"hooks": hooks}, indent=2, ensure_ascii=False) + "\n" if hooks else ""

    def has_hook(self, text: str, event: str = START) -> bool:
        triggers = (trigger for trigger in self.installer.triggers if trigger.event == event)
        return any(self.own_hooks(text, trigger) for trigger in triggers)

    def has_plugin_for(self, text: str, event: str = START) -> bool:
        plugins = self.parse(text).get("enabledPlugins")
        return isinstance(plugins, dict) and any(
            is_enabled and name.partition("@")[0] == self.installer.plugins.get(event)
            for name, is_enabled in plugins.items()
        )

    def empty_containers(self, text: str) -> dict[str, str]:
        """Those that a hook may go into, in the form that `json_text.without` keeps."""
        settings = self.parse(text)
        hooks = settings.get("hooks", {})
        places: list[json_text.Keys] = [()]
        places += [("hooks",)] if "hooks" in settings else []
        places += [("hooks", one.name) for one in self.installer.triggers if one.name in hooks]
        return json_text.empty_containers(text, places)

    def with_hook(self, text: str, trigger: Trigger, command: str) -> str:
        """`text` with `command` as Rowen's only hook for a trigger.

        Codex ties trust to each hook's text and position. So one that is right is left alone, one
        that is outdated keeps its place, and a new one goes last.
        """
        while len(own := self.own_hooks(text, trigger)) > 1:
            text = json_text.without(text, own[-1].entry, {})
        if own and own[0].command == command:
            return text
        if own and own[0].entry[:-1] == ("hooks", trigger.name):
            return json_text.with_replaced(text, own[0].command_keys, command)
        text = self.without_hook(text, trigger, {})
        if json_text.is_blank(text):
            text += ("\n" if text else "") + self.installer.new_file
        hooks, entry = self.parse(text).get("hooks"), self.installer.entry(trigger, command)
        if hooks is None:
            return json_text.with_added(text, ["hooks"], {trigger.name: [entry]})
        if trigger.name not in hooks:
            return json_text.with_added(text, ["hooks", trigger.name], [entry])
        return json_text.with_added(text, ["hooks", trigger.name, len(hooks[trigger.name])], entry)

    def without_hook(self, text: str, trigger: Trigger, kept: Mapping[str, str]) -> str:
        while own := self.own_hooks(text, trigger):
            text = json_text.without(text, own[0].entry, kept)
        return text


def _own_among(entries: list[Entry], keys: json_text.Keys) -> Iterator[OwnHook]:
    for at, entry in enumerate(entries):
        for key, command in (("command", entry.command), ("bash", entry.bash)):
            if OWN_COMMAND.fullmatch(command):
                yield OwnHook((*keys, at), (*keys, at, key), command)
        for inner in _own_among(entry.hooks, (*keys, at, "hooks")):
            yield inner._replace(entry=(*keys, at)) if len(entry.hooks) == 1 else inner
