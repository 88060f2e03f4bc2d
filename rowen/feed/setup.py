"""What `rowen init` changes, as a plan that can be shown before it is carried out."""

import shlex
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from rowen.agents.claude.settings import START, parse, with_hooks
from rowen.agents.registry import files_under, reader_for, usual_folders
from rowen.feed.end import ROWEN
from rowen.files import edits
from rowen.home import Home
from rowen.home.settings import NO_MODEL, read_config

CLAUDE_MODELS = {"fast": "claude-cli:haiku", "strong": "claude-cli:opus"}


@dataclass(frozen=True)
class Change:
    path: Path
    rewrite: Callable[[str], str]

    def diff(self) -> str:
        """Empty if the file is already as wanted."""
        text = edits.load(self.path).text
        return edits.diff(text, self.rewrite(text), str(self.path))

    def apply(self) -> None:
        """Rewrites the file as it is now: it may have changed while a person read the plan."""
        edits.edit(self.path, lambda text: edits.changed_lines(text, self.rewrite(text)))


def has_transcripts() -> bool:
    return any(reader_for(path) for root in usual_folders() for path in files_under(root, []))


def has_own_hook(settings: Path) -> bool:
    """Whether `rowen init` has set up this file before."""
    return bool(parse(edits.load(settings).text, settings).own_hooks(START))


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


def hooks_change(home: Home, path: Path, wanted: Mapping[str, bool | None]) -> Change:
    def command_for(hook: str) -> str:
        """Full paths, since an agent started from an editor has neither the PATH nor ROWEN_HOME."""
        python, *module = ROWEN
        words = [Path(python).as_posix(), *module, "hook", hook, "--home", home.path.as_posix()]
        return shlex.join(words)

    return Change(path, lambda text: with_hooks(text, path, wanted, command_for))
