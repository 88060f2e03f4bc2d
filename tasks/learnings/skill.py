"""Finding a skill: its oracle, and the checkout of its source that `--to-skill` edits.

The oracle is the skill's Markdown files, which candidates are verified against.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct, field

from rowen.errors import RequiredToolMissing, RowenError
from rowen.files import edits, read_text
from rowen.models.request import as_data
from rowen.projects.skills import FOLDERS, find_skills

DEFAULT_SKILL = "resolve-issue"
MAX_ORACLE_CHARACTERS = 500_000
NAME = re.compile(r"\A\s*---\s*\n(?:(?!---).*\n)*?name:[ \t]*[\"']?([\w.-]+)", re.IGNORECASE)
MARKETPLACE = ".claude-plugin/marketplace.json"


class NoOracle(RowenError):
    """There is no skill to check candidates against."""


class Oracle(Struct, frozen=True):
    name: str
    folder: Path
    files: dict[str, str]
    """Each file's text by its name, `SKILL.md` first."""

    @property
    def project_root(self) -> Path | None:
        """The project that holds the skill. None for a personal skill or a plugin's."""
        root = self.folder.parent.parent.parent
        is_in_project = any(self.folder.parent == root / place for place in FOLDERS)
        return root if is_in_project and root != Path.home() else None

    def as_data(self) -> str:
        return "\n\n".join(as_data(f"skill file {name}", text) for name, text in self.files.items())


class Install(Struct, rename="camel"):
    install_path: str


class InstalledPlugins(Struct):
    plugins: dict[str, list[Install] | Install] = {}


def _skill_folder(given: str | os.PathLike[str]) -> Path:
    path = Path(given).expanduser().absolute()
    return path.parent if path.is_file() else path


def locate_skill(given: str | Path, folders: Sequence[str]) -> str | Path:
    """The folder that is given or named. A name that this project lacks stays a name."""
    if not _is_name(given):
        return _skill_folder(given)
    here = Path.cwd()
    for root in (here, *here.parents):
        for name, folder in find_skills(root, folders).items():
            if name.casefold() == str(given).casefold():
                return folder
    return given


def _is_name(given: str | os.PathLike[str]) -> bool:
    is_word = isinstance(given, str) and re.fullmatch(r"\w[\w.:-]*", given)
    return bool(is_word) and not (_skill_folder(given) / "SKILL.md").is_file()


def skill_names(skill: str | Path) -> list[str]:
    """What a note may call a skill: its own name, then its folder's."""
    if _is_name(skill):
        return [str(skill)]
    folder = _skill_folder(skill)
    return [_read_skill_name(folder / "SKILL.md"), folder.name]


def read_oracle(skill: str | os.PathLike[str] | None) -> Oracle:
    skill = skill or DEFAULT_SKILL
    folder = _installed_skill(str(skill)) if _is_name(skill) else _skill_folder(skill)
    paths = sorted(
        (path for path in folder.glob("*.[mM][dD]") if path.is_file()),
        key=lambda path: (path.stem.lower() != "skill", path.name),
    )
    files = {path.name: edits.load(path).text for path in paths if path.stem.lower() != "readme"}
    if not paths or paths[0].stem.lower() != "skill" or not files[paths[0].name].strip():
        raise NoOracle(f"No oracle: {folder} has no SKILL.md, or an empty one.")
    files |= {
        path.relative_to(folder).as_posix(): edits.load(path).text
        for path in sorted(folder.glob("[rR]eference*/**/*"))
        if path.suffix.lower() in (".md", ".txt") and path.is_file()
    }
    if sum(map(len, files.values())) > MAX_ORACLE_CHARACTERS:
        raise NoOracle(
            f"The Markdown in {folder} is over {MAX_ORACLE_CHARACTERS:,} characters, "
            "which is too much for an oracle."
        )
    return Oracle(_read_skill_name(paths[0]), folder, files)


def _read_skill_name(skill_file: Path) -> str:
    """The name in a skill's front matter, else its folder's."""
    named = NAME.match(edits.load(skill_file).text)
    return named[1] if named else skill_file.parent.name


def _installed_skill(name: str) -> Path:
    """A personal skill, else the project's, else an installed plugin's."""
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    cached = sorted(claude.glob("plugins/cache/*/*/*"), key=_parse_version, reverse=True)
    for root in (claude, Path.cwd() / ".claude", *installed_plugins(claude), *cached):
        if (root / "skills" / name / "SKILL.md").is_file():
            return root / "skills" / name
    raise NoOracle(f"No oracle: the {name} skill is not installed. Name one with --skill DIR.")


def installed_plugins(claude: Path) -> list[Path]:
    """The plugins in use. The plugin cache also holds older versions."""
    try:
        text = read_text(claude / "plugins" / "installed_plugins.json")
        plugins = msgspec.json.decode(text, type=InstalledPlugins).plugins.values()
    except (FileNotFoundError, msgspec.DecodeError):
        return []
    return [
        Path(install.install_path)
        for installs in plugins
        for install in (installs if isinstance(installs, list) else [installs])
    ]


def _parse_version(folder: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", folder.name)]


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


class Source(Struct, frozen=True):
    root: Path
    plugin: str
    folder: Path


def find_source(skill: str | os.PathLike[str] | None) -> Source:
    """The checkout around `--skill` if there is one, else the one around the working directory."""
    if not shutil.which("git"):
        raise RequiredToolMissing("--to-skill needs git.")
    if not skill or _is_name(skill):
        return _source_in(Path.cwd(), str(skill or DEFAULT_SKILL))
    folder = _skill_folder(skill).resolve()
    return _source_in(
        folder if _git_root(folder) else Path.cwd(), _read_skill_name(folder / "SKILL.md")
    )


def _source_in(start: Path, skill_name: str) -> Source:
    root = _git_root(start)
    if root is None:
        raise NoSource(f"{start} is not in a git repository. Run it in the plugin's checkout.")
    found = [
        Source(root, plugin, skill_file.parent)
        for plugin, folder in _declared_plugins(root)
        for skill_file in (*folder.glob("skills/*/SKILL.md"), *folder.glob("SKILL.md"))
        if skill_name in (_read_skill_name(skill_file), skill_file.parent.name)
    ]
    if not found:
        raise NoSource(f"{root / MARKETPLACE} declares no plugin with the skill {skill_name}.")
    source = next((each for each in found if each.folder == start), found[0])
    if not git(source.folder, "ls-files", "SKILL.md"):
        raise NoSource(f"{source.folder / 'SKILL.md'} is not tracked by git.")
    return source


def _git_root(folder: Path) -> Path | None:
    root = git(folder, "rev-parse", "--show-toplevel")
    return Path(root).resolve() if root else None


def git(folder: Path, *arguments: str) -> str:
    """What git prints, which is nothing if it fails."""
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=False)
    return os.fsdecode(done.stdout).strip()


def _declared_plugins(root: Path) -> list[tuple[str, Path]]:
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
