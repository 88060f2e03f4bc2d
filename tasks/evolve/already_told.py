"""What a project's agents hear without a new rule, so that a model proposes none of it again."""

from collections.abc import Mapping
from pathlib import Path

from rowen.agents.claude.memory import memory_folder_of
from rowen.errors import RowenError
from rowen.files import read_text
from rowen.findings.rule_files import rule_files
from rowen.models.request import as_data
from rowen.privacy.secrets import redact
from rowen.register.evolve import agents_in, promoted_lessons
from rowen.tasks.evolve.project import Project
from rowen.text import clip

# Claude Code loads no more of its index than this.
INDEX_LINES = 200
CHARACTERS_PER_GROUP = 32_000


def already_told(project: Project) -> list[str]:
    """Blocks for a prompt: the agents, then all that they are told when a session starts."""
    agents, findings = [], []
    if project.register:
        with project.register.read() as db:
            agents = agents_in(db, project.name)
            findings = [row["how_to_apply"] for row in promoted_lessons(db, project.name)]
    index = _text_of(memory_folder_of(project.root) / "MEMORY.md").splitlines()[:INDEX_LINES]
    texts = {"memory index": "\n".join(index), "told findings": "\n".join(findings)}
    for path in rule_files([str(project.root)]):
        name = f"rules file {path.name}"
        texts[name] = texts.get(name, "") + _text_of(path)
    return [as_data("agents", ", ".join(agents)), *within_limit(texts)]


def within_limit(texts: Mapping[str, str]) -> list[str]:
    """A block for each text that is not empty. Short texts leave their room to the longer."""
    shortest_first = sorted(filter(texts.get, texts), key=lambda name: len(texts[name]))
    blocks, room = [], CHARACTERS_PER_GROUP
    for done, name in enumerate(shortest_first):
        text = clip(redact(texts[name]), room // (len(shortest_first) - done))
        blocks.append(as_data(name, text))
        room -= len(text)
    return blocks


def _text_of(path: Path) -> str:
    """A file that cannot be read tells the agent nothing either."""
    try:
        return read_text(path)
    except (OSError, RowenError):
        return ""
