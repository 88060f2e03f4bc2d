"""Keeping private names and home folders out of what Rowen records or writes into a repo."""

import re
from collections.abc import Iterable
from pathlib import Path

HOME_FOLDER = re.compile(
    r"(?:(?:\b[A-Za-z]:|(?<![\w.~])(?:/mnt)?/[a-z])[\\/]+Users|(?<![\w.~])/(?:Users|home))"
    r"[\\/]+[^\\/\s\"'`:;,)*]+|(?<![\w.~])/root(?![\w.-])"
)
# A project's own `home` folder follows a route's group or parameter, a glob or an import's alias.
INSIDE_PROJECT = re.compile(
    r"(?:/(?:\([\w.-]+\)|\[[\w.\[\]-]+\]|\*\*)|\b(?:from |import[ (]|require\()[\"']@)\Z"
)
LOOK_BACK_CHARACTERS = 64
# `@` and `**` also stand before real home folders, but no user is named like a source file.
SOURCE_FILE = re.compile(
    r"(?<=[@*)\]}])/\w+/[\w.-]+\.(?:[jt]sx?|vue|svelte|s?css|html)(?![\w/-]|\.\w)"
)


class LeakCheck:
    """Finds private tokens as whole words, in any letter case and with any separator."""

    def __init__(self, tokens: Iterable[str] = ()) -> None:
        self.tokens = tuple(token for token in tokens if token.strip("-_ "))
        spellings = (
            r"[-_ ]?".join(map(re.escape, re.split(r"[-_ ]+", token.strip("-_ "))))
            for token in self.tokens
        )
        self._pattern = re.compile(rf"(?<![a-z0-9])(?:{'|'.join(spellings)})(?![a-z0-9])", re.I)

    def finds(self, *texts: str | None) -> bool:
        return bool(self.tokens) and any(self._pattern.search(text) for text in texts if text)


def without_home_paths(text: str) -> str:
    """`text` with home folders, which hold a user's name, written as `~`."""
    if "/" not in text and "\\" not in text:  # Most of a report's many values.
        return text
    own_home = str(Path.home()).rstrip("/\\")
    if own_home:
        text = re.sub(rf"(?<![\w.~]){re.escape(own_home)}(?![\w.-])", "~", text)
    return HOME_FOLDER.sub(lambda found: found[0] if _is_in_project(found) else "~", text)


def _is_in_project(folder: re.Match[str]) -> bool:
    text, start = folder.string, folder.start()
    before = text[max(start - LOOK_BACK_CHARACTERS, 0) : start]
    is_nested = folder[0].startswith(("/home", "/root")) and INSIDE_PROJECT.search(before)
    return bool(is_nested or SOURCE_FILE.match(text, start))
