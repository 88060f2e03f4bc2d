"""What git knows of a project's files: when a line was written, and where a path went."""

import re
from collections.abc import Collection
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from rowen import clock
from rowen.team import root_of

BLAMED = re.compile(r"^([0-9a-f]{40,}) \d+ (\d+).*\n(?:.*\n)*?author-time (\d+)$", re.MULTILINE)


class Removal(NamedTuple):
    commit: str
    at: datetime
    subject: str


class Checkout:
    """The checkout that a folder is in, or the folder itself if it is in none."""

    def __init__(self, folder: Path) -> None:
        self.root = root_of(folder)

    def _git(self, *arguments: str) -> str:
        """Nothing where git has no answer, as for a file that it does not track."""
        import git

        _, output, _ = git.Git(self.root).execute(
            ["git", "-c", "log.showSignature=false", *arguments],
            with_extended_output=True,
            with_exceptions=False,
            stdout_as_string=False,
        )
        return str(output.decode(errors="replace"))

    @cached_property
    def tracked(self) -> list[str]:
        return self._git("ls-files", "-z").split("\0")[:-1]

    def line_times(self, file: Path) -> dict[int, datetime]:
        """When each committed line was written. Moving or indenting a line is not writing it."""
        blame = self._git("blame", "-w", "-M", "--no-textconv", "--line-porcelain", "--", str(file))
        return {
            int(line): _moment(seconds)
            for commit, line, seconds in BLAMED.findall(blame)
            if commit.strip("0")
        }

    def is_ignored(self, path: str) -> bool:
        return bool(self._git("check-ignore", "--", f"./{path}", f"./{path}/"))

    def removals(self, paths: Collection[str]) -> dict[str, Removal]:
        """For each path that this branch once had, the last commit to remove any of it."""
        if not paths:
            return {}
        log = self._git(
            *("--literal-pathspecs", "log", "--no-renames", "--diff-filter=D", "--name-only"),
            *("-z", "--format=%x01%h %at %s", "--", *paths),
        )
        found: dict[str, Removal] = {}
        for entry in log.split("\0\x01") if log else []:
            heading, *files = entry.lstrip("\x01").split("\0")
            commit, seconds, subject = heading.split(" ", 2)
            for path in paths:
                if any(f"{file.lstrip()}/".startswith(f"{path}/") for file in files):
                    found.setdefault(path, Removal(commit, _moment(seconds), subject))
        return found

    def moved_to(self, path: str, commit: str) -> str | None:
        """Where a commit moved a file or a whole folder, if it is still there."""
        fields = self._git(
            "show", "-M", "--diff-filter=R", "--name-status", "--format=", "-z", commit, "--"
        ).split("\0")
        places = {
            new.removesuffix(old.removeprefix(path))
            for old, new in zip(fields[1::3], fields[2::3], strict=False)
            if f"{old}/".startswith(f"{path}/")
        }
        place = places.pop() if len(places) == 1 else None
        return place if place and (self.root / place).exists() else None


def _moment(seconds: str) -> datetime:
    return clock.as_utc(datetime.fromtimestamp(int(seconds), UTC))
