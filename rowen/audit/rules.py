"""Finding a checkout's rules files, and cutting them into dated rules."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from rowen import clock
from rowen.audit.checkout import Checkout
from rowen.errors import RowenError
from rowen.files import encoding_of
from rowen.findings.rule_files import rule_files
from rowen.text import one_line
from rowen.text.sentences import SENTENCE_END

MAX_FILE_BYTES = 1_000_000
OTHER_AGENTS = (
    ".github/copilot-instructions.md",
    ".github/instructions/**/*.md",
    ".cursor/rules/**/*.mdc",
    ".cursorrules",
    ".windsurfrules",
)
NESTED = re.compile(r".+/(?:CLAUDE|AGENTS|GEMINI)\.md")
# A rules file in such a folder is about another project.
FOREIGN = re.compile(r"template|fixture|example|sample|vendor|third.party|testdata|archive", re.I)
IMPORT = re.compile(r"(?<!\S)@([\w./-]+\.md)\b")
NOT_RULES = re.compile(
    r"^[^\n]*rowen:(?:begin|start).*?(?:rowen:end[^\n]*|\Z)|\A---\n.*?\n---$",
    re.DOTALL | re.MULTILINE,
)
SCOPE = re.compile(r"\A---\n(?:(?!---).*\n)*?(?:paths|globs|applyTo):")
SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "powershell")
# "Don't:" above a list turns each of its items round.
BANS = re.compile(
    r"\b(?:never|not|don['’]?ts?|avoid|forbidden|prohibited|banned|anti-?patterns?|bad|wrong"
    r"|mistakes|deprecated|removed)\b|❌",
    re.IGNORECASE,
)
CODE_SPAN = re.compile(r"`([^`]+)`")
# A rule often opens with a sentence in bold.
RULE_END = re.compile(rf"(?<=[.!]\*\*)\s+|{SENTENCE_END.pattern}", SENTENCE_END.flags)
# A longer heading that has "never" in it is a rule itself, and does not turn its prose round.
MAX_LABEL_WORDS = 4
FIRM = re.compile(r"\b(?:always|never|must|do not|don['’]t) \S", re.IGNORECASE)
MARKDOWN = MarkdownIt("commonmark").disable("inline")


class Rule(NamedTuple):
    """A sentence, a heading, a table's row, or a line of a block of commands."""

    file: Path
    line: int
    text: str
    written_at: datetime
    is_code: bool
    is_under_ban: bool
    """Its heading or lead-in names things to avoid."""
    is_scoped: bool
    """It holds for only some of the project's files."""
    context: str = ""
    """Its heading, and the sentence before it in its paragraph."""

    @property
    def spans(self) -> list[str]:
        return [self.text] if self.is_code else CODE_SPAN.findall(self.text)


def find_files(checkout: Checkout, folder: Path) -> list[Path]:
    """Each once, however many links lead to it, and with the files that it imports."""
    root = checkout.root
    found = [
        *rule_files([str(folder.resolve())]),
        *(path for pattern in OTHER_AGENTS for path in sorted(root.glob(pattern))),
        *(
            root / one
            for one in checkout.tracked
            if NESTED.fullmatch(one) and not FOREIGN.search(one)
        ),
    ]
    files: list[Path] = []
    for path in found:
        if path.is_file() and (real := path.resolve()) not in files and real.is_relative_to(root):
            files.append(real)
            found += [path.parent / name for name in IMPORT.findall(_text_of(real))]
    return files


def read_rules(checkout: Checkout, file: Path) -> list[Rule]:
    text, times = _text_of(file), checkout.line_times(file)
    saved_at = clock.modified_at(file) or clock.now()
    is_scoped = bool(SCOPE.match(text) or _is_nested(checkout, file))
    rules = []
    for lines, words, is_code, is_under_ban, context in _passages(text):
        written_at = max(times.get(line, saved_at) for line in lines)
        rules.append(
            Rule(file, lines[0], words, written_at, is_code, is_under_ban, is_scoped, context)
        )
    return rules


def _is_nested(checkout: Checkout, file: Path) -> bool:
    top, *below = file.relative_to(checkout.root).parts
    return bool(below) and not top.startswith(".")


def _text_of(file: Path) -> str:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise RowenError(f"{file} is over {MAX_FILE_BYTES:,} bytes, too long for a rules file.")
    data = file.read_bytes()
    return data.decode(encoding_of(data), "replace").lstrip("\ufeff").replace("\r\n", "\n")


def _passages(text: str) -> Iterator[tuple[range, str, bool, bool, str]]:
    """Each rule's lines and words, whether it is code or under a ban, and its context."""
    tokens = MARKDOWN.parse(NOT_RULES.sub(lambda cut: "\n" * cut[0].count("\n"), text))
    heading = lead_in = ""
    for at, token in enumerate(tokens):
        first = token.map[0] + 1 if token.map else 0
        if token.type.endswith("_list_close") and not token.level:
            lead_in = ""
        is_under_ban = bool(BANS.search(f"{heading} {lead_in}"))
        if token.type == "fence" and token.info.strip().lower() in SHELLS:
            for number, line in enumerate(token.content.split("\n"), first + 1):
                if line.lstrip().startswith("#"):
                    is_under_ban = is_under_ban or bool(BANS.search(line))
                elif line.strip():
                    yield range(number, number + 1), one_line(line), True, is_under_ban, heading
        elif token.type == "inline" and tokens[at - 1].type == "heading_open":
            heading, lead_in = token.content, ""
            if FIRM.search(heading):
                yield range(first, first + 1), one_line(heading), False, False, ""
        elif token.type == "inline":
            if token.level == 1 and len(heading.split()) > MAX_LABEL_WORDS:
                is_under_ban = bool(BANS.search(lead_in))
            before = ""
            for lines, sentence in _sentences(token.content, first):
                yield lines, sentence, False, is_under_ban, f"{heading} {before}"
                before = sentence
            if token.content.rstrip("*_").endswith(":"):
                lead_in = token.content.rpartition(". ")[2]


def _sentences(paragraph: str, first: int) -> Iterator[tuple[range, str]]:
    """A line that starts with a capital is a rule of its own, as is a table's row."""
    done = 0
    for part in re.split(r"(?<![,(])\n(?=\s*(?:\||\**[A-Z][a-z]))", paragraph):
        for sentence in [part] if part.lstrip().startswith("|") else RULE_END.split(part):
            start = paragraph.index(sentence, done)
            done = start + len(sentence)
            line = first + paragraph.count("\n", 0, start)
            if sentence.strip():
                yield range(line, line + sentence.count("\n") + 1), one_line(sentence)
