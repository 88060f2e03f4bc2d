"""What `rowen init` changes, as a plan that can be shown before it is carried out."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from rowen.agents.hooks_file import HooksFile
from rowen.agents.installer import END
from rowen.agents.registry import files_under, reader_for, usual_folders
from rowen.feed.command import hook_command
from rowen.feed.origins import Origin, load_origin, missing_parts, save_origin
from rowen.files import edits, json_text
from rowen.home import Home
from rowen.home.settings import NO_MODEL, read_config

CLAUDE_MODELS = {"fast": "claude-cli:haiku", "strong": "claude-cli:opus"}


@dataclass(frozen=True)
class Change:
    path: Path
    rewrite: Callable[[str], str]
    before: Callable[[], None] = lambda: None
    after: Callable[[], None] = lambda: None

    def diff(self) -> str:
        """Empty if the file is already as wanted."""
        text = edits.load(self.path).text
        return edits.diff(text, self.rewrite(text), str(self.path))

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


def suggested_models(home: Home) -> Mapping[str, str]:
    """Claude's, where its client is installed and no model has been chosen yet."""
    models = read_config(home).models
    is_unset = models.fast == models.strong == NO_MODEL
    return CLAUDE_MODELS if is_unset and shutil.which("claude") else {}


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
        text = file.read()
        empty = file.empty_containers(text)
        if any(file.own_hooks(text, trigger) for trigger in installer.triggers):
            origin = Origin(noted.missing, noted.had_no_json, noted.empty_containers | empty)
        else:
            had_no_json = not json_text.without_comments(text).strip()
            origin = Origin(missing_parts(file.path), had_no_json, empty)
        save_origin(home, file.path, origin)

    return Change(file.path, rewrite, before=note_origin)


def removal(home: Home, file: HooksFile) -> Change:
    """Take an agent's hooks out, and with them whatever was made to hold them."""
    installer = file.installer
    origin = load_origin(home, file.path) or Origin()

    def rewrite(text: str) -> str:
        for trigger in installer.triggers:
            text = file.without_hook(text, trigger, origin.empty_containers)
        if origin.had_no_json and f"\n{text}".endswith(f"\n{installer.new_file}"):
            return text.removesuffix(installer.new_file).removesuffix("\n")
        return text

    def clear_up() -> None:
        if origin.missing and not file.read():
            made, *folders = map(Path, origin.missing)
            made.unlink()
            with suppress(OSError):  # The agent has used that folder since.
                for folder in folders:
                    folder.rmdir()
        save_origin(home, file.path, None)

    return Change(file.path, rewrite, after=clear_up)
