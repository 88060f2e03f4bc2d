"""Searching the project's code for the names that a rule depends on."""

import os
import re
import shlex
import shutil
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from rowen.errors import RequiredToolMissing, RowenError
from rowen.tasks.evolve.anchors import KIND, split_anchor

# Rules and traces name their own anchors, and so may a changelog long after they have gone.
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
        words = words_of(symbol)
        searches = [(words, hint)]
        if hint:
            folder, _, owner = hint.rpartition("/")
            searches.append(([*words_of(owner), *words], folder))
            if ":" not in whole:
                # A route or a flag with a slash in it, written out in the code.
                searches.append(([whole], ""))
        found = any(self._matches(arguments(*search)) for search in searches)
        return Search(found, [shlex.join(["git", "grep", *arguments(*each)]) for each in searches])

    def has_name(self, name: str) -> bool:
        """Whether a path exists, or one file holds all the parts of an API, flag or command."""
        return all(
            self.has_path(part) or self._matches(arguments(words_of(part), ""))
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


def arguments(words: list[str], within: str) -> tuple[str, ...]:
    patterns = (part for word in dict.fromkeys(words) for part in ("-e", word))
    return (*OPTIONS, *patterns, "--", f":(icase)*{within}*" if within else ".", *EXCLUDED)


def words_of(name: str) -> list[str]:
    """`Pool.close(force)` is defined as `close` in `Pool`, and may never be spelt out whole."""
    if "/" in name:
        return [name]
    return NAME_PART.findall(re.split(r"[(<=]", name)[0]) or [name]


def names_in(prose: str) -> list[str]:
    return list(dict.fromkeys(quoted or bare for quoted, bare in NAMED.findall(prose)))
