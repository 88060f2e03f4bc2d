"""Finding the checkout that holds a skill's source, which is the only place `--to-skill` edits."""

import os
from pathlib import Path

import git
import msgspec
from msgspec import Struct, field

from rowen.errors import RowenError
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
    """The checkout around `--skill` if it qualifies, else the one around the working directory."""
    if not skill:
        return source_in(Path.cwd(), DEFAULT_SKILL)
    folder = skill_folder(skill).resolve()
    name = name_of(folder / "SKILL.md")
    try:
        return source_in(folder, name)
    except NoSource:
        if git_root(Path.cwd()) is None:
            raise
        return source_in(Path.cwd(), name)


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
    with git.Repo(root, expand_vars=False) as repo:
        if not repo.git.ls_files("--", f":(literal){source.folder.relative_to(root)}/SKILL.md"):
            raise NoSource(f"{source.folder / 'SKILL.md'} is not tracked by git.")
    return source


def git_root(folder: Path) -> Path | None:
    try:
        with git.Repo(folder, search_parent_directories=True, expand_vars=False) as repo:
            return Path(repo.working_dir).resolve()
    except (git.InvalidGitRepositoryError, git.NoSuchPathError):
        return None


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
