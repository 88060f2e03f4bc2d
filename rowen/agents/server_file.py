"""Finding, adding and removing Rowen's MCP server in the file where an agent lists its servers."""

import json
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import msgspec
import tomlkit

from rowen.agents.installer import Installer, Json
from rowen.errors import RowenError
from rowen.files import edits, json_text

NAME = "rowen"
# The home follows. A server that is started in any other way is the user's own.
OWN_ARGUMENTS = ["-P", "-m", "rowen", "mcp", "--home"]
# A table ends at its last setting: a comment below that is about what follows.
TABLE = (
    rf"""[ \t]*\[ *mcp_servers\.["']?{NAME}["']?(?:\..+)? *\].*"""
    r"(?:(?:\n[ \t]*(?:#.*)?)*\n[ \t]*[^\s#\[].*)*"
)
OWN_TABLES = re.compile(rf"\n\n?{TABLE}|\A{TABLE}(?:\n\n?{TABLE})*\n{{0,2}}")


@dataclass(frozen=True)
class ServerFile:
    """A JSON file, which is what most agents have."""

    installer: Installer
    path: Path
    key: ClassVar[str] = "mcpServers"
    new_file: ClassVar[str] = "{}\n"

    def read(self) -> str:
        return edits.load(self.path).text

    def parse(self, text: str) -> Json:
        try:
            settings = msgspec.convert(self._decode(text), Json)
            msgspec.convert(settings.get(self.key, {}), Json)
        except ValueError as error:
            raise self.installer.unreadable(self.path, error) from None
        return settings

    def own_server(self, text: str) -> Json | None:
        match entry := self.parse(text).get(self.key, {}).get(NAME):
            case {"command": str(), "args": [*arguments, str()]} if arguments == OWN_ARGUMENTS:
                return dict(entry)
        return None

    def is_name_taken(self, text: str) -> bool:
        return NAME in self.parse(text).get(self.key, {}) and not self.own_server(text)

    def own_part(self, text: str) -> str:
        """Only what Rowen writes, since a person may have added a key even to its entry."""
        if not (own := self.own_server(text)):
            return ""
        written = ("command", "args", *self.installer.server_options)
        entry = {key: value for key, value in own.items() if key in written}
        return self._encode({self.key: {NAME: entry}}) + "\n"

    def with_server(self, text: str, python: str, home: str) -> str:
        """An entry that is outdated keeps whatever the user has added to it."""
        if self.is_name_taken(text):
            return text
        entry = {"command": python, "args": [*OWN_ARGUMENTS, home]}
        if not (own := self.own_server(text)):
            return self._added(text, entry | dict(self.installer.server_options))
        return text if own == own | entry else self._moved(text, python, home)

    def without_server(self, text: str, kept: dict[str, str]) -> str:
        return self._removed(text, kept) if self.own_server(text) else text

    def empty_containers(self, text: str) -> dict[str, str]:
        places: list[json_text.Keys] = [(self.key,)] if self.key in self.parse(text) else []
        return json_text.empty_containers(text, [(), *places])

    def _decode(self, text: str) -> object:
        return self.installer.decode(text)

    def _encode(self, settings: Json) -> str:
        return json.dumps(settings, indent=2, ensure_ascii=False)

    def _added(self, text: str, entry: Json) -> str:
        if json_text.is_blank(text):
            text += ("\n" if text else "") + self.new_file
        if self.key in self.parse(text):
            return json_text.with_added(text, [self.key, NAME], entry)
        return json_text.with_added(text, [self.key], {NAME: entry})

    def _moved(self, text: str, python: str, home: str) -> str:
        text = json_text.with_replaced(text, [self.key, NAME, "command"], python)
        return json_text.with_replaced(text, [self.key, NAME, "args", len(OWN_ARGUMENTS)], home)

    def _removed(self, text: str, kept: dict[str, str]) -> str:
        return json_text.without(text, [self.key, NAME], kept)


class TomlServerFile(ServerFile):
    """Codex's. Tables come and go as text, since tomlkit would move the comments around them."""

    key = "mcp_servers"
    new_file = ""

    def empty_containers(self, text: str) -> dict[str, str]:
        return {}

    def _decode(self, text: str) -> object:
        return tomllib.loads(text)

    def _encode(self, settings: Json) -> str:
        return tomlkit.dumps(settings).strip()

    def _added(self, text: str, entry: Json) -> str:
        table = self._encode({self.key: {NAME: entry}})
        lines = text.removesuffix("\n")
        changed = f"{lines}\n\n{table}{text[len(lines) :]}" if text else f"{table}\n"
        return self._checked(text, changed, {NAME: entry})

    def _moved(self, text: str, python: str, home: str) -> str:
        document: Json = tomlkit.parse(text)
        document[self.key][NAME].update(command=python, args=[*OWN_ARGUMENTS, home])
        return tomlkit.dumps(document)

    def _removed(self, text: str, kept: dict[str, str]) -> str:
        return self._checked(text, OWN_TABLES.sub("", text), {})

    def _checked(self, old: str, new: str, own: Json) -> str:
        """`new`, if it means what `old` does, but for Rowen's server being `own`."""
        before = self.parse(old)
        others = {name: one for name, one in before.get(self.key, {}).items() if name != NAME}
        try:
            if {self.key: {}} | tomllib.loads(new) == before | {self.key: others | own}:
                return new
        except tomllib.TOMLDecodeError:
            pass
        raise RowenError(
            f"{self.path} was left as it is: Rowen can change its servers only if each is a "
            f"table of its own, such as [{self.key}.{NAME}]."
        )


def server_file(installer: Installer) -> ServerFile:
    path = installer.servers_path(installer.folder())
    return (TomlServerFile if path.suffix == ".toml" else ServerFile)(installer, path)
