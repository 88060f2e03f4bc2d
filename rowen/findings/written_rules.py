"""Whether a project's CLAUDE.md or AGENTS.md already says what a finding would."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from rowen.feed.text import BLOCK_END, BLOCK_START
from rowen.files import encoding_of
from rowen.text.polarity import are_opposed
from rowen.text.similarity import terms

RULE_FILES = ("CLAUDE.md", "AGENTS.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "GEMINI.md")
PASSAGE_BREAK = re.compile(r"\n\s*(?:\n|[-*+#|]|\d+[.)])|(?<=[.!。])\s+(?=[A-Z*])")
# If Rowen's exported list counted as written, the next export would be empty.
OWN_BLOCK = re.compile(f"{BLOCK_START}.*?{BLOCK_END}", re.DOTALL)
MIN_SHARED_FRACTION = 0.75
MIN_SHARED_TERMS = 2
# A short heading or list item has too few words to be taken for the whole of a longer rule.
MIN_TERMS_OF_A_RULE = 4


def rule_files(directories: Iterable[str]) -> list[Path]:
    """The rule files in these working directories and above them, up to each checkout's root."""
    folders = set()
    for directory in map(Path, directories):
        if directory.is_absolute() and directory.is_dir():
            upwards = [directory, *directory.parents]
            root = next((at for at, folder in enumerate(upwards) if (folder / ".git").exists()), 0)
            folders.update(upwards[: root + 1])
    candidates = (folder / name for folder in sorted(folders) for name in RULE_FILES)
    return [path for path in candidates if os.access(path, os.R_OK) and path.is_file()]


class WrittenRules:
    def __init__(self, directories: Iterable[str]) -> None:
        self._passages = [
            (path, passage, set(terms(passage)))
            for path in rule_files(directories)
            for data in [path.read_bytes()]
            for text in [OWN_BLOCK.sub("", data.decode(encoding_of(data), "replace"))]
            for passage in PASSAGE_BREAK.split(text)
        ]

    def file_with(self, rule: str) -> Path | None:
        wanted = set(terms(rule))
        for path, passage, written in self._passages:
            shared = len(wanted & written)
            holds_rule = shared >= max(MIN_SHARED_TERMS, MIN_SHARED_FRACTION * len(wanted))
            is_in_rule = shared >= max(MIN_TERMS_OF_A_RULE, MIN_SHARED_FRACTION * len(written))
            if (holds_rule or is_in_rule) and not are_opposed(rule, passage):
                return path
        return None
