"""A learnings store. Reading or adding to one does not start Prefect, so an idle run is cheap."""

import os
from collections.abc import Callable, Iterable
from datetime import date
from itertools import chain, count
from pathlib import Path

from rowen import clock
from rowen.errors import RowenError, UsageError
from rowen.files import edits
from rowen.files.edits import Splice, slug_of
from rowen.privacy.secrets import redact
from rowen.schemas.learnings import LearningsReport
from rowen.tasks.learnings.entries import (
    SCHEMA_VERSION,
    Entry,
    marker,
    parse_date,
    parse_entries,
    render_entry,
    schema_version,
    stray_line,
)
from rowen.tasks.learnings.log import find_log
from rowen.text import counted

DEFAULT_FOLDER = "~/.claude/resolve-learnings"
MAX_CANDIDATE_CHARACTERS = 10_000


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
        return [block for block in self.blocks() if not self._fault(block)]

    def _fault(self, block: Entry) -> str | None:
        if not block[self.needs]:
            return f"has no `{self.needs}:` bullet"
        if block.count(self.needs) > 1:
            return f"has several `{self.needs}:` bullets, and each needs a `## ` heading"
        return None

    def unread(self) -> list[str]:
        """A note on each part of the file that is not taken as an entry."""
        notes = [
            f"Left as it is: {block.heading!r} in {self.path.name} {fault}."
            for block in self.blocks()
            if (fault := self._fault(block))
        ]
        if not self.unknown_version() and (line := stray_line(edits.load(self.path).text)):
            notes.append(
                f"Left as it is: line {line} of {self.path.name} is under no `## ` heading."
            )
        return notes

    def change(self, change: Callable[[Entry], Iterable[Splice]]) -> None:
        """Apply `change` to each entry of the file as it is now."""
        edits.edit(self.path, lambda text: chain.from_iterable(map(change, parse_entries(text))))

    def remove(self, entries: list[Entry]) -> None:
        ids = {entry.id for entry in entries}
        self.change(lambda entry: [entry.removal()] if entry.id in ids else [])

    def add(self, blocks: list[str]) -> None:
        if blocks:
            edits.edit(self.path, lambda text: [self.addition(text, blocks)])

    def addition(self, text: str, blocks: list[str]) -> Splice:
        opening = [] if text.strip() else [marker(self.kind)]
        return edits.at_end(text, "\n".join(opening + blocks))

    def backup_path(self, version: str) -> Path:
        suffixes = chain([""], (f"-{number}" for number in count(2)))
        names = (f"{self.path.name}.schema-{version}{suffix}.bak" for suffix in suffixes)
        return next(path for path in map(self.path.with_name, names) if not path.exists())


class Store:
    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(folder or DEFAULT_FOLDER).expanduser().absolute()
        self.is_default = self.path == Path(DEFAULT_FOLDER).expanduser()
        self.log = find_log(folder)
        """The project's `.learnings/LEARNINGS.md`, if it keeps one."""
        if self.path == self.log:
            self.path = self.path.parent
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

    def count_candidates(self) -> LearningsReport:
        """A report that holds only the counts of candidates."""
        candidates = self.candidates.entries()
        return LearningsReport(
            store=str(self.path),
            fresh=count_distinct(entry for entry in candidates if not entry.is_deferred),
            deferred=count_distinct(entry for entry in candidates if entry.is_deferred),
        )

    def idle_report(self, min_fresh: int) -> LearningsReport | None:
        """The whole report of a run that has no reason to start; None if it has one."""
        report = self.count_candidates()
        if self.log:
            return None
        if not self.path.exists():
            report.notes.append(f"No learnings store at {self.path}, so there are no candidates.")
        elif report.fresh < min_fresh and not self.candidates.unknown_version():
            fresh = counted(report.fresh, "fresh candidate")
            report.notes.append(f"Nothing to do: {fresh}, and --min-fresh is {min_fresh}.")
            report.notes += self.candidates.unread()
        return report if report.notes else None


def is_expired(convention: Entry, today: date) -> bool:
    """A convention still holds on the day of its TTL."""
    expiry = parse_date(convention["ttl"])
    return expiry is not None and expiry < today


def count_distinct(candidates: Iterable[Entry]) -> int:
    return len(
        {(entry.slug, entry.skill, entry["observation"], entry["evidence"]) for entry in candidates}
    )


def capture(store: Store, given: dict[str, str], slug: str, dry_run: bool) -> str:
    """Append a candidate with the `given` bullets, and return its slug."""
    if not given["observation"].strip():
        raise UsageError('Say what was observed: rowen learnings add "..." --evidence "..."')
    if sum(map(len, given.values())) > MAX_CANDIDATE_CHARACTERS:
        raise UsageError(f"A candidate holds at most {MAX_CANDIDATE_CHARACTERS:,} characters.")
    file = store.candidates
    if version := file.unknown_version():
        raise RowenError(
            f"{file.path} has the unknown schema_version {version}, so nothing was added. "
            "`rowen learnings` sets it aside."
        )
    fields = {key: redact(value.strip()) for key, value in given.items()}
    name = slug_of(redact(slug) or fields["observation"])
    block = render_entry(f"{clock.now().date()} · {name}", fields)
    if not dry_run:
        document = edits.load(file.path)
        store.path.mkdir(parents=True, exist_ok=True)
        edits.append(file.path, document.encode(file.addition(document.text, [block]).text))
    return name
