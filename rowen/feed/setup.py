"""What `rowen init` changes, as a plan that can be shown before it is carried out."""

import shutil
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from rowen.agents.hooks_file import HooksFile
from rowen.agents.installer import END
from rowen.agents.registry import files_under, reader_for, reader_named, usual_folders
from rowen.agents.server_file import ServerFile
from rowen.feed.command import hook_command
from rowen.feed.origins import Origin, load_origin, missing_parts, save_origin
from rowen.files import edits, json_text
from rowen.home import Home
from rowen.home.settings import NO_MODEL, read_config

SUGGESTED_MODELS = {
    "claude": {"fast": "claude-cli:haiku", "strong": "claude-cli:opus"},
    "codex": {"fast": "codex-cli:gpt-6-luna", "strong": "codex-cli:gpt-6.2-sol"},
}
SERVER = "#server"
WITHOUT_HOOKS = {"cursor": "Cursor", "opencode": "OpenCode", "pi": "pi", "specstory": "SpecStory"}


@dataclass(frozen=True)
class Change:
    path: Path
    rewrite: Callable[[str], str]
    before: Callable[[], None] = lambda: None
    after: Callable[[], None] = lambda: None
    subject: HooksFile | ServerFile | None = None
    """An agent's settings may hold keys, so a diff shows only Rowen's own part of them."""

    def diff(self) -> str:
        """Empty if the file is already as wanted."""
        text = edits.load(self.path).text
        shown = self.subject.own_part if self.subject else str
        return edits.diff(shown(text), shown(self.rewrite(text)), str(self.path))

    def apply(self) -> None:
        """Rewrites the file as it is now: it may have changed while a person read the plan."""
        self.before()
        edits.edit(self.path, self._splices)
        self.after()

    def _splices(self, text: str) -> Iterator[edits.Splice]:
        """A line that only gains or loses a comma keeps its own line end."""
        for start, end, new in edits.changed_lines(text, self.rewrite(text)):
            shared = int(text[start:end].endswith("\n") and new.endswith("\n"))
            yield edits.Splice(start, end - shared, new[: len(new) - shared])


def has_transcripts() -> bool:
    return any(reader_for(path) for root in usual_folders() for path in files_under(root, []))


def about_untold(known_agents: Collection[str]) -> str:
    """Names the agents with no hooks that are known or have sessions here. Empty if none has."""
    titles = [
        title
        for agent, title in WITHOUT_HOOKS.items()
        if agent in known_agents or _has_sessions(agent)
    ]
    if not titles:
        return ""
    return (
        f"Read, but not told, for lack of hooks: {', '.join(titles)}. "
        "`rowen sync` puts a project's promoted rules in AGENTS.md or its like."
    )


def _has_sessions(agent: str) -> bool:
    reader = reader_named(agent)
    paths = (path for folder in reader.folders() for path in files_under(str(folder), []))
    return any(map(reader.claims, paths))


def suggested_models(home: Home) -> Mapping[str, str]:
    """Those of the first agent that is installed, if no model has been chosen yet."""
    models = read_config(home).models
    is_unset = models.fast == models.strong == NO_MODEL
    installed = (specs for name, specs in SUGGESTED_MODELS.items() if shutil.which(name))
    return next(installed, {}) if is_unset else {}


def models_change(home: Home, specs: Mapping[str, str]) -> Change:
    """Set each tier's SPEC, keeping the file's comments and its spelling of the keys."""
    read_config(home)  # A file that cannot be read is reported, not rewritten.

    def rewrite(text: str) -> str:
        document = tomlkit.parse(text)
        models = document.setdefault(spelling(document, "models"), tomlkit.table())
        for tier, spec in specs.items():
            models[spelling(models, tier)] = spec
        return tomlkit.dumps(document)

    return Change(home.config, rewrite)


def spelling(table: Mapping[str, object], key: str) -> str:
    return next((written for written in table if written.lower() == key), key)


def installation(home: Home, file: HooksFile, harvests_at_end: bool | None) -> Change:
    """Install an agent's hooks. With None, the session-end hook is only updated if it is there."""
    installer = file.installer
    noted = load_origin(home, file.path) or Origin()

    def rewrite(text: str) -> str:
        has_end = file.has_hook(text, END) if harvests_at_end is None else harvests_at_end
        for trigger in installer.triggers:
            # If the plugin has this hook too, the agent would be told everything twice.
            if file.has_plugin_for(text, trigger.event) or (trigger.event == END and not has_end):
                text = file.without_hook(text, trigger, noted.empty_containers)
            else:
                command = hook_command(home, trigger.event, installer.agent)
                text = file.with_hook(text, trigger, command)
        return text

    def note_origin() -> None:
        is_in = any(file.own_hooks(file.read(), trigger) for trigger in installer.triggers)
        save_origin(home, file.path, _origin(file, noted if is_in else None))

    return Change(file.path, rewrite, before=note_origin, subject=file)


def removal(home: Home, file: HooksFile) -> Change:
    """Take an agent's hooks out, and with them whatever was made to hold them."""
    installer = file.installer
    origin = load_origin(home, file.path) or Origin()

    def rewrite(text: str) -> str:
        for trigger in installer.triggers:
            text = file.without_hook(text, trigger, origin.empty_containers)
        return _without_new_file(text, origin, installer.new_file)

    return Change(file.path, rewrite, after=lambda: _clear_up(home, file), subject=file)


def registration(home: Home, file: ServerFile) -> Change:
    """Register the MCP server, with full paths for the same reason as a hook."""
    noted = load_origin(home, file.path, SERVER)

    def rewrite(text: str) -> str:
        return file.with_server(text, Path(sys.executable).as_posix(), home.path.as_posix())

    def prepare() -> None:
        origin = _origin(file, noted if file.own_server(file.read()) else None)
        save_origin(home, file.path, origin, SERVER)
        if not file.path.exists():
            # The agent will keep keys in it.
            file.path.resolve().parent.mkdir(parents=True, exist_ok=True)
            file.path.touch(0o600)

    return Change(file.path, rewrite, before=prepare, subject=file)


def is_server_refused(home: Home, agent: str) -> bool:
    return (home.refused_servers / agent).exists()


def note_server_wish(home: Home, agent: str, is_wanted: bool) -> None:
    """A refusal is kept, so that no later `init` undoes it and `doctor` does not warn of it."""
    if is_wanted:
        (home.refused_servers / agent).unlink(missing_ok=True)
    else:
        home.create()
        home.refused_servers.mkdir(parents=True, exist_ok=True)
        (home.refused_servers / agent).touch()


def deregistration(home: Home, file: ServerFile) -> Change:
    origin = load_origin(home, file.path, SERVER) or Origin()

    def rewrite(text: str) -> str:
        text = file.without_server(text, origin.empty_containers)
        return _without_new_file(text, origin, file.new_file)

    return Change(file.path, rewrite, after=lambda: _clear_up(home, file, SERVER), subject=file)


def _origin(file: HooksFile | ServerFile, noted: Origin | None) -> Origin:
    """`noted` is the note from when Rowen's entries went in, if they are still there."""
    text = file.read()
    empty = file.empty_containers(text)
    if noted:
        return Origin(noted.missing, noted.had_no_json, noted.empty_containers | empty)
    return Origin(missing_parts(file.path), json_text.is_blank(text), empty)


def _without_new_file(text: str, origin: Origin, new_file: str) -> str:
    if new_file and origin.had_no_json and f"\n{text}".endswith(f"\n{new_file}"):
        return text.removesuffix(new_file).removesuffix("\n")
    return text


def _clear_up(home: Home, file: HooksFile | ServerFile, part: str = "") -> None:
    origin = load_origin(home, file.path, part)
    if origin and origin.missing and not file.read():
        made, *folders = map(Path, origin.missing)
        made.unlink()
        with suppress(OSError):  # The agent has used that folder since.
            for folder in folders:
                folder.rmdir()
    save_origin(home, file.path, None, part)
