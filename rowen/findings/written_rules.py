"""Whether a project's CLAUDE.md or AGENTS.md already says what a finding would, or the opposite."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from rowen.feed.text import BLOCK_END, BLOCK_START
from rowen.files import encoding_of
from rowen.findings.rule_files import rule_files
from rowen.text import clip, one_line
from rowen.text.polarity import are_opposed
from rowen.text.similarity import signs, term_set, terms

QUOTE_CHARACTERS = 200
PASSAGE_BREAK = re.compile(r"\n\s*(?:\n|[-*+#|]|\d+[.)])|(?<=[.!。])\s+(?=[A-Z*])")
# If Rowen's exported list counted as written, the next export would be empty.
OWN_BLOCK = re.compile(f"{BLOCK_START}.*?{BLOCK_END}", re.DOTALL)
MIN_SHARED_FRACTION = 0.75
MIN_SHARED_TERMS = 2
# A short heading or list item has too few words to be taken for the whole of a longer rule.
MIN_TERMS_OF_A_RULE = 4


class Passage(NamedTuple):
    path: Path
    text: str


class WrittenRules:
    def __init__(self, directories: Iterable[str]) -> None:
        self._directories = directories

    @cached_property
    def _passages(self) -> list[tuple[Passage, set[str]]]:
        return [
            (Passage(path, passage), set(terms(passage)))
            for path in rule_files(self._directories)
            for data in [path.read_bytes()]
            for text in [OWN_BLOCK.sub("", data.decode(encoding_of(data), "replace"))]
            for passage in PASSAGE_BREAK.split(text)
        ]

    def file_with(self, rule: str) -> Path | None:
        wanted = term_set(rule)
        for passage, written in self._passages:
            shared = len(wanted & written)
            holds_rule = shared >= max(MIN_SHARED_TERMS, MIN_SHARED_FRACTION * len(wanted))
            is_in_rule = shared >= max(MIN_TERMS_OF_A_RULE, MIN_SHARED_FRACTION * len(written))
            is_alike = (holds_rule or is_in_rule) and signs(rule) <= signs(passage.text)
            if is_alike and not are_opposed(rule, passage.text):
                return passage.path
        return None

    def opposite_of(self, rule: str) -> Passage | None:
        wanted = term_set(rule)
        for (path, text), written in self._passages:
            # A long passage shares words with any rule, on both sides.
            is_brief = len(written) <= 3 * len(wanted)
            if is_brief and wanted & written and are_opposed(rule, text):
                return Passage(path, clip(one_line(text).lstrip("-*+# "), QUOTE_CHARACTERS))
        return None
