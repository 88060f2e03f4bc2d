"""The marked block in AGENTS.md or its like, and which agents read it by themselves."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from rowen.errors import RowenError
from rowen.files.edits import ASIDE, LARGEST_FILE_BYTES, Splice, at_end, load, without_asides
from rowen.team import BLOCK_END, BLOCK_START, RULES_FILE, is_inside, own_file
from rowen.team.rules import CONFLICT

HEADING = (
    f"## Team rules\n\n<!-- Written by `rowen sync` from {RULES_FILE}. Change them there. -->\n\n"
)
COPILOT_FILE = ".github/copilot-instructions.md"
RULE_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md", COPILOT_FILE)
READ_BY = {
    "claude": ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
    "codex": ("AGENTS.md",),
    "gemini": ("GEMINI.md",),
    "copilot": ("AGENTS.md", "CLAUDE.md", "GEMINI.md", COPILOT_FILE),
}
CODEX_BYTES = 32 * 1024  # It drops the rest of a longer file.
CLAUDE_WITH_AGENTS_MD = (2, 1, 358)  # The earliest that was seen to read it.
MAX_IMPORT_DEPTH = 4
MARKER = re.compile(rf"^[ \t]*(?:({BLOCK_START})|{BLOCK_END})[ \t]*$", re.MULTILINE)
IMPORT = re.compile(r"`[^`\n]*`|(?<!\S)@([^\s`]+)")


def item(line: str) -> str:
    """A rule as the block lists it. An agent would take a bare `@name` for a file to read in."""
    return "- " + IMPORT.sub(lambda found: f"`{found[0]}`" if found[1] else found[0], line)


def block_files(root: Path, may_add: bool) -> list[Path]:
    """Those that have the block; else the first rules file that there is; else a new AGENTS.md."""
    paths = (root / name for name in RULE_FILES)
    present = [*dict.fromkeys(p.resolve() for p in paths if p.is_file() and is_inside(root, p))]
    if not may_add:  # With no rules.toml, a block that was pasted from an export is left alone.
        return [path for path in present if HEADING in load(path).text]
    marked = [path for path in present if _markers(load(path).text)]
    return marked or present[:1] or [own_file(root, RULE_FILES[0])]


def block_splices(text: str, lines: Iterable[str], name: str) -> list[Splice]:
    """What puts these rules in a file's block. A second block, which a merge can leave, goes."""
    items = "".join(f"{item(line)}\n" for line in lines)
    block = f"{BLOCK_START}\n{HEADING + items if items else ''}{BLOCK_END}"
    markers = _markers(text)
    if [bool(one[1]) for one in markers] != [True, False] * (len(markers) // 2):
        raise RowenError(f"In {name}, {BLOCK_START} and {BLOCK_END} do not pair up. Mend that.")
    spans = [(a.start(), b.end()) for a, b in zip(markers[::2], markers[1::2], strict=True)]
    for conflict in CONFLICT.finditer(without_asides(text)):
        if not any(start < conflict.start() < end for start, end in spans):
            raise RowenError(f"{name} has a merge conflict outside Rowen's block. Resolve it.")
    if not spans:
        return [at_end(text, f"{block}\n")] if items else []
    return [Splice(*spans[0], block), *(Splice(*span) for span in spans[1:])]


def _markers(text: str) -> list[re.Match[str]]:
    """A marker has a line to itself, and one in a code fence is only an example."""
    unfenced = ASIDE.sub(lambda one: re.sub(".", " ", one[0]) if one["fence"] else one[0], text)
    return list(MARKER.finditer(unfenced))


def lines_read_by(agent: str, root: Path, directory: Path) -> set[str]:
    """The lines of the rules files that an agent surely loads when it starts in `directory`."""
    if agent == "codex" and (root / "AGENTS.override.md").exists():
        return set()
    # Claude Code asks before it imports a file from above the folder that it started in.
    reach = {"claude": directory, "gemini": root}.get(agent)
    names = READ_BY.get(agent, ())
    if agent == "claude" and _claude_reads_agents_md(directory):
        names = ("AGENTS.md",)
    texts = _texts([root / name for name in names], agent, reach)
    return {line.strip() for text in texts for line in without_asides(text).splitlines()}


def _claude_reads_agents_md(directory: Path) -> bool:
    """A recent Claude Code does, where it finds no file of its own. It tells a hook its version."""
    version = re.match(r"claude-code_(\d+)-(\d+)-(\d+)", os.environ.get("AI_AGENT", ""))
    if not version or tuple(map(int, version.groups())) < CLAUDE_WITH_AGENTS_MD:
        return False
    own = {one / name for one in (directory, *directory.parents) for name in READ_BY["claude"]}
    return not any(map(os.path.exists, own - {Path.home().resolve() / ".claude/CLAUDE.md"}))


def _texts(paths: list[Path], agent: str, reach: Path | None) -> Iterator[str]:
    seen: set[Path] = set()
    for _ in range(MAX_IMPORT_DEPTH + 1):
        imported = []
        for path in paths:
            if not (os.path.isfile(path) and os.access(path, os.R_OK)) or path.resolve() in seen:
                continue
            seen.add(path.resolve())
            with path.open("rb") as file:
                data = file.read(CODEX_BYTES if agent == "codex" else LARGEST_FILE_BYTES)
            # Agents read only UTF-8.
            text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
            yield text
            names = filter(None, IMPORT.findall(without_asides(text)))
            imported += [path.parent / name for name in names]
        paths = [path for path in imported if reach and is_inside(reach, path)]
