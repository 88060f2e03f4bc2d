"""Editing Markdown that people and hooks also write.

Callers see text with LF line ends and describe a change as splices. Every byte outside a splice
stays as it was, and whatever another process appends meanwhile is kept.
"""

import codecs
import difflib
import glob
import os
import re
import shutil
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from rowen.errors import RowenError
from rowen.files import decode, encoding_of

LARGEST_FILE_BYTES = 10_000_000
ATTEMPTS = 5
# Time for a writer that opened the old file just before the rename to finish with it.
SETTLE_SECONDS = 0.05
LINE_END = re.compile(r"\r\n|\r|\n")
LINE = re.compile(r"[^\n]*\n|[^\n]+")
ASIDE = re.compile(
    r"^[ \t]*(?:(?P<fence>```|~~~)[^`\n]*\n(?:.*\n)*?[ \t]*(?P=fence)[`~]*[ \t]*$"
    r"|<!--(?:(?!<!--)[\s\S])*?-->)",
    re.MULTILINE,
)
# The longer marks come first, because UTF-32's starts like UTF-16's.
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


class Splice(NamedTuple):
    """Put `text` in place of the characters from `start` up to `end`."""

    start: int
    end: int
    text: str = ""


class Document:
    """A file's text, and what it takes to write that text back as the same bytes."""

    def __init__(self, data: bytes, source: object = "The file") -> None:
        self.data = data
        self._raw = decode(data, source)
        if "\0" in self._raw:
            raise RowenError(f"{source} is not text, or mixes encodings. Save it as UTF-8.")
        self.text = LINE_END.sub("\n", self._raw)
        self._mark = next(filter(data.startswith, MARKS), b"")
        self._encoding = MARKS.get(self._mark) or encoding_of(data)
        self._newline = found[0] if (found := LINE_END.search(self._raw)) else "\n"

    def encode(self, text: str) -> bytes:
        """New text, in this file's encoding and with its line ends."""
        return text.replace("\n", self._newline).encode(self._encoding)

    def spliced(self, splices: Iterable[Splice]) -> bytes:
        pairs = [pair.start() - n for n, pair in enumerate(re.finditer("\r\n", self._raw))]
        in_raw = [
            Splice(
                start + bisect_left(pairs, start),
                end + bisect_left(pairs, end),
                text.replace("\n", self._newline),
            )
            for start, end, text in splices
        ]
        return self._mark + spliced(self._raw, in_raw).encode(self._encoding)


def load(path: Path) -> Document:
    """A missing file is an empty document."""
    if not path.exists():
        return Document(b"")
    if path.stat().st_size > LARGEST_FILE_BYTES:
        raise RowenError(
            f"{path} is over {LARGEST_FILE_BYTES // 10**6} MB. Move its older part elsewhere."
        )
    return Document(path.read_bytes(), path)


def edit(path: Path, change: Callable[[str], Iterable[Splice]]) -> bool:
    """Apply `change` to the file as it is now, and say whether that altered it.

    `change` may be called more than once. The caller keeps other Rowen processes out.
    """
    target = path.resolve()
    recover(target)
    for _ in range(ATTEMPTS):
        document = load(target)
        data = document.spliced(change(document.text))
        if data == document.data:
            return False
        if replace(target, document.data, data):
            return True
    raise RowenError(f"Another program keeps rewriting {path}, so it was left as it is.")


def replace(target: Path, old: bytes, new: bytes) -> bool:
    """Rename `new` into place, unless the file is no longer `old` with something appended."""
    target.parent.mkdir(parents=True, exist_ok=True)
    append(target, b"")
    draft = draft_of(target)
    try:
        draft.touch()
        shutil.copymode(target, draft)
        append(draft, new)
        current = target.read_bytes()
        if not current.startswith(old):
            return False
        append(draft, current[len(old) :])
        # Appenders take no lock. A second name keeps the old file, and with it anything that
        # they write from here on, even if this process dies. Some file systems have no links.
        with suppress(OSError):
            os.link(target, target.with_name(f".{target.name}.rowen-read-{len(current)}"))
        os.replace(draft, target)
        time.sleep(SETTLE_SECONDS)
        return True
    finally:
        recover(target)


def recover(path: Path) -> None:
    """Carry over what was appended to a replaced file, and clear up after a killed edit."""
    target = path.resolve()
    draft_of(target).unlink(missing_ok=True)
    for old in target.parent.glob(f".{glob.escape(target.name)}.rowen-read-*"):
        late = old.read_bytes()[int(old.name.rpartition("-")[2]) :]
        if late and not (target.exists() and late in target.read_bytes()):
            append(target, late)
        old.unlink()


def draft_of(target: Path) -> Path:
    return target.with_name(f".{target.name}.rowen-draft")


def append(path: Path, data: bytes) -> None:
    with path.open("ab") as file:
        if data:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())


def spliced(text: str, splices: Iterable[Splice]) -> str:
    parts, at = [], 0
    for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
        parts += [text[at:start], new]
        at = end
    return "".join(parts) + text[at:]


def at_end(text: str, block: str) -> Splice:
    """Add `block` after a blank line."""
    present = len(text) - len(text.rstrip("\n")) if text else 2
    return Splice(len(text), len(text), "\n" * (2 - present) + block)


def changed_lines(old: str, new: str, offset: int = 0) -> list[Splice]:
    """Splices that turn `old`, which starts at `offset`, into `new`, and skip equal lines."""
    before, after = LINE.findall(old), LINE.findall(new)
    starts = list(accumulate(map(len, before), initial=offset))
    steps = difflib.SequenceMatcher(None, before, after).get_opcodes()
    return [
        Splice(starts[start], starts[end], "".join(after[new_start:new_end]))
        for step, start, end, new_start, new_end in steps
        if step != "equal"
    ]


def diff(old: str, new: str, name: str) -> str:
    lines = difflib.unified_diff(old.split("\n"), new.split("\n"), name, name, n=2, lineterm="")
    return "\n".join(lines)


def without_asides(text: str) -> str:
    """`text` with its code fences and comments blanked out. Every offset stays the same."""
    return ASIDE.sub(lambda aside: re.sub(".", " ", aside[0]), text)


def slug_of(text: str) -> str:
    """One token that names an entry, made of a text's first words."""
    return "-".join(re.findall(r"[^\W_]+", text.lower())[:8])[:60].rstrip("-") or "unnamed"
