"""Finding the checkout that holds a skill's source, which is the only place `--to-skill` edits."""

import os
import shutil
import subprocess
from pathlib import Path

import msgspec
from msgspec import Struct, field

from rowen.errors import RequiredToolMissing, RowenError
from rowen.files import read_text
from rowen.tasks.learnings.skill import DEFAULT_SKILL, name_of, skill_folder

MARKETPLACE = ".claude-plugin/marketplace.json"


class NoSource(RowenError):
    def __str__(self) -> str:
        return f"--to-skill is not offered here: {super().__str__()}"


class Plugin(Struct):
    name: str
    source: object = None
    """A path in the checkout, or a table that points to another repository."""


class Metadata(Struct, rename="camel"):
    plugin_root: str = "."


class Marketplace(Struct):
    plugins: list[Plugin] = []
    metadata: Metadata = field(default_factory=Metadata)


class Source(Struct):
    root: Path
    plugin: str
    folder: Path


def find_source(skill: str | os.PathLike[str] | None) -> Source:
    """The checkout around `--skill` if there is one, else the one around the working directory."""
    if not shutil.which("git"):
        raise RequiredToolMissing("--to-skill needs git.")
    if not skill:
        return source_in(Path.cwd(), DEFAULT_SKILL)
    folder = skill_folder(skill).resolve()
    return source_in(folder if git_root(folder) else Path.cwd(), name_of(folder / "SKILL.md"))


def source_in(start: Path, skill_name: str) -> Source:
    root = git_root(start)
    if root is None:
        raise NoSource(f"{start} is not in a git repository. Run it in the plugin's checkout.")
    found = [
        Source(root, plugin, skill_file.parent)
        for plugin, folder in declared_plugins(root)
        for skill_file in (*folder.glob("skills/*/SKILL.md"), *folder.glob("SKILL.md"))
        if skill_name in (name_of(skill_file), skill_file.parent.name)
    ]
    if not found:
        raise NoSource(f"{root / MARKETPLACE} declares no plugin with the skill {skill_name}.")
    source = next((each for each in found if each.folder == start), found[0])
    if not git(source.folder, "ls-files", "SKILL.md"):
        raise NoSource(f"{source.folder / 'SKILL.md'} is not tracked by git.")
    return source


def git_root(folder: Path) -> Path | None:
    root = git(folder, "rev-parse", "--show-toplevel")
    return Path(root).resolve() if root else None


def git(folder: Path, *arguments: str) -> str:
    """What git prints, which is nothing if it fails."""
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=False)
    return os.fsdecode(done.stdout).strip()


def declared_plugins(root: Path) -> list[tuple[str, Path]]:
    try:
        marketplace = msgspec.json.decode(read_text(root / MARKETPLACE), type=Marketplace)
    except FileNotFoundError:
        raise NoSource(f"{root} has no {MARKETPLACE}.") from None
    except msgspec.DecodeError as error:
        raise NoSource(f"{root / MARKETPLACE} cannot be read: {error}.") from None
    folders = [
        (plugin.name, (root / base / plugin.source).resolve())
        for plugin in marketplace.plugins
        if isinstance(plugin.source, str)
        for base in (".", marketplace.metadata.plugin_root)
    ]
    return [(name, folder) for name, folder in folders if folder.is_relative_to(root)]
