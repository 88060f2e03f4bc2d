"""Finding a project's skills."""

from collections.abc import Sequence
from pathlib import Path

from rowen.errors import RowenError

MANAGED = ".skillmanager/.skills"
# Agents load skills from LOADED, where a skill manager may generate them from GENERATED_FROM.
GENERATED_FROM = (MANAGED, ".castflow-runtime/skills")
LOADED = (".agents/skills", ".claude/skills")
FOLDERS = (*GENERATED_FROM, *LOADED)
SKILL_FILES = ("skill.md", "skill_memory.md")


def find_skills(root: Path, folders: Sequence[str] = ()) -> dict[str, Path]:
    """Each skill's folder, by name. Of two with one name, the first found is the skill.

    `folders` are the user's own (`settings.skills.folders`), relative to `root` or absolute, and
    come first. Each holds skills or is one.
    """
    skills: dict[str, Path] = {}
    for name in (*folders, *FOLDERS):
        place = root / Path(name).expanduser()
        try:
            if place.is_dir():
                inside = [place] if _is_skill(place) else filter(_is_skill, place.iterdir())
                skills = {folder.name: folder for folder in inside} | skills
        except OSError as error:
            raise RowenError(f"Could not look for skills in {place}: {error}") from None
    return dict(sorted(skills.items()))


def _is_skill(folder: Path) -> bool:
    return folder.is_dir() and any(file.name.lower() in SKILL_FILES for file in folder.iterdir())
