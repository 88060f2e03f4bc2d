"""Finding a skill, and reading the files that are its oracle."""

import os
import re
from pathlib import Path

import msgspec
from msgspec import Struct

from rowen.errors import RowenError
from rowen.files import edits, read_text
from rowen.models.request import as_data

DEFAULT_SKILL = "resolve-issue"
LARGEST_ORACLE_CHARACTERS = 500_000
NAME = re.compile(r"\A\s*---\s*\n(?:(?!---).*\n)*?name:[ \t]*[\"']?([\w.-]+)", re.IGNORECASE)


class NoOracle(RowenError):
    """There is no skill to check candidates against."""


class Oracle(Struct):
    name: str
    folder: Path
    files: dict[str, str]
    """Each file's text by its name, `SKILL.md` first."""

    def as_data(self) -> str:
        return "\n\n".join(as_data(f"skill file {name}", text) for name, text in self.files.items())


class Install(Struct, rename="camel"):
    install_path: str


class InstalledPlugins(Struct):
    plugins: dict[str, list[Install] | Install] = {}


def skill_folder(given: str | os.PathLike[str]) -> Path:
    path = Path(given).expanduser().absolute()
    return path.parent if path.is_file() else path


def read_oracle(skill: str | os.PathLike[str] | None) -> Oracle:
    folder = skill_folder(skill) if skill else installed_skill(DEFAULT_SKILL)
    paths = sorted(
        (path for path in folder.glob("*.[mM][dD]") if path.is_file()),
        key=lambda path: (path.stem.lower() != "skill", path.name),
    )
    files = {path.name: edits.load(path).text for path in paths if path.stem.lower() != "readme"}
    if not paths or paths[0].stem.lower() != "skill" or not files[paths[0].name].strip():
        raise NoOracle(f"No oracle: {folder} has no SKILL.md, or an empty one.")
    if sum(map(len, files.values())) > LARGEST_ORACLE_CHARACTERS:
        raise NoOracle(
            f"The Markdown in {folder} is over {LARGEST_ORACLE_CHARACTERS:,} characters, "
            "which is too much for an oracle."
        )
    return Oracle(name_of(paths[0]), folder, files)


def name_of(skill_file: Path) -> str:
    """The name in a skill's front matter, else its folder's."""
    named = NAME.match(edits.load(skill_file).text)
    return named[1] if named else skill_file.parent.name


def installed_skill(name: str) -> Path:
    """A personal skill, else the project's, else an installed plugin's."""
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    cached = sorted(claude.glob("plugins/cache/*/*/*"), key=version_of, reverse=True)
    for root in (claude, Path.cwd() / ".claude", *installed_plugins(claude), *cached):
        if (root / "skills" / name / "SKILL.md").is_file():
            return root / "skills" / name
    raise NoOracle(f"No oracle: the {name} skill is not installed. Name one with --skill DIR.")


def installed_plugins(claude: Path) -> list[Path]:
    """The cache also holds versions that are no longer in use; this list does not."""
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


def version_of(folder: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", folder.name)]
