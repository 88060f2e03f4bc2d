"""A learnings store. Reading one does not start Prefect, so an idle run is cheap."""

import os
from collections.abc import Callable, Iterable
from datetime import date
from itertools import chain, count
from pathlib import Path

from rowen.errors import RowenError
from rowen.files import edits
from rowen.files.edits import Splice
from rowen.schemas.learnings import LearningsReport
from rowen.tasks.learnings.entries import (
    SCHEMA_VERSION,
    Entry,
    marker,
    parse_date,
    parse_entries,
    schema_version,
)
from rowen.text import counted

DEFAULT_FOLDER = "~/.claude/resolve-learnings"


class StoreFile:
    def __init__(self, folder: Path, kind: str, needs: str) -> None:
        """A block counts as an entry only if it has the bullet that the file `needs`."""
        self.path = folder / f"{kind}.md"
        self.kind = kind
        self.needs = needs

    def unknown_version(self) -> str | None:
        version = schema_version(edits.load(self.path).text)
        return None if version == SCHEMA_VERSION else version

    def blocks(self) -> list[Entry]:
        text = edits.load(self.path).text
        return parse_entries(text) if schema_version(text) == SCHEMA_VERSION else []

    def entries(self) -> list[Entry]:
        return [block for block in self.blocks() if block[self.needs]]

    def change(self, change: Callable[[Entry], Iterable[Splice]]) -> None:
        """Apply `change` to each entry of the file as it is now."""
        edits.edit(self.path, lambda text: chain.from_iterable(map(change, parse_entries(text))))

    def add(self, blocks: list[str]) -> None:
        if blocks:
            edits.edit(self.path, lambda text: [self.addition(text, blocks)])

    def addition(self, text: str, blocks: list[str]) -> Splice:
        opening = [] if text.strip() else [marker(self.kind)]
        return edits.at_end(text, "\n".join(opening + blocks))

    def name_aside(self, version: str) -> Path:
        suffixes = chain([""], (f"-{number}" for number in count(2)))
        names = (f"{self.path.name}.schema-{version}{suffix}.bak" for suffix in suffixes)
        return next(path for path in map(self.path.with_name, names) if not path.exists())


class Store:
    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(folder or DEFAULT_FOLDER).expanduser().absolute()
        if self.path.is_file():
            raise RowenError(f"{self.path} is a file. --store names the folder that holds it.")
        self.candidates = StoreFile(self.path, "candidates", "observation")
        self.conventions = StoreFile(self.path, "conventions", "preference")
        self.archive = StoreFile(self.path, "archive", "disposition")
        self.files = (self.candidates, self.conventions, self.archive)

    def undecided(self) -> list[Entry]:
        """The candidates, less those that a killed run archived but did not get to remove."""
        archived = {entry.id for entry in self.archive.entries()}
        return [entry for entry in self.candidates.entries() if entry.id not in archived]

    def live_conventions(self, today: date) -> list[Entry]:
        return [entry for entry in self.conventions.entries() if not is_expired(entry, today)]

    def survey(self) -> LearningsReport:
        """A report that holds the counts so far."""
        candidates = self.candidates.entries()
        return LearningsReport(
            store=str(self.path),
            fresh=count_distinct(entry for entry in candidates if not entry.is_deferred),
            deferred=count_distinct(entry for entry in candidates if entry.is_deferred),
        )

    def idle_report(self, min_fresh: int) -> LearningsReport | None:
        """The whole report of a run that has no reason to start; None if it has one."""
        report = self.survey()
        if not self.path.exists():
            report.notes.append(f"No learnings store at {self.path}, so there are no candidates.")
        elif report.fresh < min_fresh and not self.candidates.unknown_version():
            fresh = counted(report.fresh, "fresh candidate")
            report.notes.append(f"Nothing to do: {fresh}, and --min-fresh is {min_fresh}.")
        return report if report.notes else None


def is_expired(convention: Entry, today: date) -> bool:
    """A convention still holds on the day of its TTL."""
    expiry = parse_date(convention["ttl"])
    return expiry is not None and expiry < today


def count_distinct(candidates: Iterable[Entry]) -> int:
    return len({(entry.slug, entry["observation"], entry["evidence"]) for entry in candidates})
