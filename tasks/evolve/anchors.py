"""Anchors (`kind:path-hint:symbol`) name the code that a rule depends on. This finds them."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from rowen.errors import RequiredToolMissing, RowenError

KIND = re.compile(r"^(?:class|method|field|api|pattern)\s*:(?!:)\s*", re.IGNORECASE)
# A comma inside brackets belongs to a signature, and does not end the anchor.
LISTED = re.compile(r"(?:\([^()]*\)|<[^<>]*>|[^,，、])+")
NOTHING = ("", "none", "_", "-", "n/a", "无")
# So many classes have these that sharing one says nothing about where a rule belongs.
GENERIC = frozenset(
    ("ondestroy", "subscribe", "unsubscribe", "addtimer", "removetimer", "loadasset", "release")
)

# Not searched: rules, traces and changelogs still name code that has been deleted.
NOT_CODE = (".git", ".claude", ".skillmanager", "node_modules")
EXCLUDED = (*(f":!{folder}/" for folder in NOT_CODE), ":!*/node_modules/*", ":!*.md")
OPTIONS = ("--no-index", "--exclude-standard", "-IlFw", "--all-match")
NAME_PART = re.compile(r"-{0,2}\w+(?:-\w+)*")
# Arguments, placeholders, and the colon before a line number or a member.
NOT_A_NAME = re.compile(r"\(.*\)|<.*?>|:[\d:-]*")
# What prose names: anything in backticks, flags, paths with an extension, and calls.
NAMED = re.compile(
    r"`([^`\n]+)`|(?<![\w/:.-])(--[a-z][\w-]+|(?:[\w.-]+/)+[\w-]+\.[a-z]\w*|[\w.]+(?=\(\)))",
    re.ASCII,
)


def parse_list(value: str) -> list[str]:
    items = (item.strip(" \t\xa0`'\"[]【】") for item in LISTED.findall(value))
    return [item for item in items if item.lower() not in NOTHING]


def anchor_symbols(anchors: Iterable[str]) -> frozenset[str]:
    return frozenset(anchor.rpartition(":")[2].strip().lower() for anchor in anchors)


def jaccard(first: Iterable[str], second: Iterable[str]) -> float:
    """Two rules without anchors score 0: they have nothing in common that is known."""
    these, those = anchor_symbols(first), anchor_symbols(second)
    return len(these & those) / len(these | those) if these and those else 0.0


def split_anchor(anchor: str) -> tuple[str, str]:
    """An anchor's path hint, which may be empty, and its symbol."""
    rest = KIND.sub("", anchor).replace("\\", "/")
    hint, _, symbol = rest.rpartition(":" if ":" in rest else "/")
    return hint.strip(":/ ").removeprefix("./"), symbol.strip()


class Search(Struct):
    found: bool
    commands: list[str]


class Code:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._results: dict[tuple[str, ...], bool] = {}

    def find_anchor(self, anchor: str) -> Search:
        """Search where the path hint points. It may name a file, a folder or a class in one."""
        hint, symbol = split_anchor(anchor)
        whole = KIND.sub("", anchor)
        if self.has_path(whole):
            return Search(True, [])
        words = search_words(symbol)
        searches = [(words, hint)]
        if hint:
            folder, _, owner = hint.rpartition("/")
            searches.append(([*search_words(owner), *words], folder))
            if ":" not in whole:
                # A route or a flag with a slash in it, written out in the code.
                searches.append(([whole], ""))
        found = any(self._matches(_grep_arguments(*search)) for search in searches)
        return Search(
            found, [shlex.join(["git", "grep", *_grep_arguments(*each)]) for each in searches]
        )

    def has_name(self, name: str) -> bool:
        """Whether a path exists, or one file holds all the parts of an API, flag or command."""
        return all(
            self.has_path(part) or self._matches(_grep_arguments(search_words(part), ""))
            for part in NOT_A_NAME.sub(" ", name).split()
            if NAME_PART.search(part)
        )

    def has_path(self, name: str) -> bool:
        """Whether a file's or folder's path ends with `name`, which may hold `*`."""
        path = name.replace("\\", "/").removeprefix("./").strip("/")
        pattern = re.sub(r"(?:\\\*)+/?", ".*", re.escape(path))
        return bool(re.search(f"/{pattern}\n", self._paths))

    @cached_property
    def _paths(self) -> str:
        lines = []
        for folder, folders, files in os.walk(self.root):
            inside = Path(folder).relative_to(self.root)
            lines += [f"/{(inside / name).as_posix()}\n" for name in (*folders, *files)]
            folders[:] = [name for name in folders if name not in (".git", "node_modules")]
        return "".join(lines)

    def _matches(self, search: tuple[str, ...]) -> bool:
        if search not in self._results:
            if not shutil.which("git"):
                raise RequiredToolMissing("Searching the code needs git.")
            import git  # GitPython cannot be imported without the program.

            status, _, error = git.Git(self.root).grep(
                "--quiet", *search, with_extended_output=True, with_exceptions=False
            )
            if status > 1:
                raise RowenError(f"Could not search {self.root}: {error}")
            self._results[search] = status == 0
        return self._results[search]


def _grep_arguments(words: list[str], within: str) -> tuple[str, ...]:
    patterns = (part for word in dict.fromkeys(words) for part in ("-e", word))
    return (*OPTIONS, *patterns, "--", f":(icase)*{within}*" if within else ".", *EXCLUDED)


def search_words(name: str) -> list[str]:
    """`Pool.close(force)` is defined as `close` in `Pool`, and may never be spelt out whole."""
    if "/" in name:
        return [name]
    return NAME_PART.findall(re.split(r"[(<=]", name)[0]) or [name]


def names_in(prose: str) -> list[str]:
    return list(dict.fromkeys(quoted or bare for quoted, bare in NAMED.findall(prose)))
