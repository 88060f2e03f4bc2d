"""A register on disk: its file, its archive, and the blocks in them."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from rowen import clock
from rowen.errors import RowenError
from rowen.exchange.baselines import WORDING_FIELDS
from rowen.exchange.markdown import SECTION, SECTIONS, Block, read_blocks
from rowen.exchange.records import as_record, parse_time, without
from rowen.files import read_text
from rowen.schemas.exchange import Json, Record
from rowen.text import clip, one_line

HARNESS_REGISTER = Path("docs", "dev-loops", "SYSTEM2_REGISTER.md")
MAX_FILE_MB = 100
SHOWN_CHARACTERS = 30
# `export --format json` adds these for its readers; they follow from the rest.
DERIVED_KEYS = ("project", "tally", "sessions")


@dataclass(frozen=True)
class Entry:
    """A block that could be read."""

    path: Path
    block: Block
    payload: Json
    record: Record

    def doubts(self) -> list[str]:
        """What was read, but perhaps not as it was meant."""
        record, section, found = self.record, self.block.status, []
        if section and section != record.status:
            found.append(
                f"it is under {SECTIONS[section]}, but its block's status is {record.status}, "
                "and the block counts."
            )
        times = [one.get(key) for one in record.occurrences for key in ("date", "occurred_at")]
        times += map(record.other_fields.get, ("first_seen", "last_seen"))
        if unread := [time for time in times if time and not parse_time(time)]:
            shown = clip(one_line(str(unread[0])), SHOWN_CHARACTERS)
            found.append(f"the date {shown!r} is not used. Write it as YYYY-MM-DD.")
        return [f"{self.path}:{self.block.line}: {doubt}" for doubt in found]


@dataclass(frozen=True)
class Unreadable:
    path: Path
    block: Block
    reason: str

    def __str__(self) -> str:
        return f"{self.path}:{self.block.line}: cannot read this block: {self.reason}"


@dataclass
class Source:
    path: Path
    texts: dict[Path, str]
    """The register, then its archive; a file that does not exist is left out."""
    entries: list[Entry] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)

    def is_register(self) -> bool:
        """Whether it has blocks, or at least looks like a register with no findings."""
        text = self.texts.get(self.path, "")
        return bool(self.entries or self.unreadable or SECTION.search(text) or text.strip() == "[]")

    def saved_at(self) -> datetime:
        """No change in the files can be later than this."""
        seconds = max(path.stat().st_mtime for path in self.texts)
        return min(clock.now(), clock.as_utc(datetime.fromtimestamp(seconds, UTC)))


def archive_path(path: Path) -> Path:
    if "REGISTER" in path.stem:
        return path.with_stem(path.stem.replace("REGISTER", "ARCHIVE"))
    return path.with_stem(f"{path.stem}_ARCHIVE")


def read_texts(path: Path) -> dict[Path, str]:
    files = [file for file in (path, archive_path(path)) if file.exists()]
    for file in files:
        if file.stat().st_size > MAX_FILE_MB * 1_000_000:
            raise RowenError(f"{file} is over {MAX_FILE_MB} MB, too large for a register.")
    return {file: read_text(file).replace("\r", "\n") for file in files}


def read_source(path: Path) -> Source:
    source = Source(path, read_texts(path))
    firsts: dict[tuple[str | None, str], Entry] = {}
    for file, text in source.texts.items():
        for block in (
            _read_json_items(file, text) if file.suffix.lower() == ".json" else read_blocks(text)
        ):
            try:
                payload = _payload_of(block)
                entry = Entry(file, block, payload, as_record(payload))
            except (ValueError, RecursionError) as error:
                source.unreadable.append(Unreadable(file, block, str(error)))
                continue
            first = firsts.setdefault((entry.record.own.project, entry.record.id), entry)
            # The register wins over its archive, but two different copies in one file are an error.
            if first.path == file and first.payload != payload:
                reason = f"the block at line {first.block.line} has the same id"
                source.unreadable.append(Unreadable(file, block, reason))
            elif first.path != file and _says_more(entry.record, first.record):
                # As an unreadable block it survives when the archive is written again.
                reason = f"the block at {first.path.name}:{first.block.line} has the same id"
                source.unreadable.append(Unreadable(file, block, reason))
    source.entries = list(firsts.values())
    return source


def _says_more(copy: Record, first: Record) -> bool:
    """Whether it has words or occurrences that `first` lacks, and not only an earlier state."""
    others = without(copy.other_fields, "first_seen", "last_seen")
    return (
        any(getattr(copy, name) not in getattr(first, name) for name in WORDING_FIELDS)
        or any(value != first.other_fields.get(name) for name, value in others.items())
        or any(one not in first.occurrences for one in copy.occurrences)
    )


def _payload_of(block: Block) -> Any:
    """A block that gives no status has its section's."""
    if not block.is_fenced:
        raise ValueError("it has no fenced json block, and only that is read")
    payload = msgspec.json.decode(block.text)
    if isinstance(payload, dict) and block.status not in (None, "open"):
        keys = [key for key in payload if key.strip().lower() == "status"]
        if not any(str(payload[key] or "").strip() for key in keys):
            return without(payload, *keys) | {"status": block.status}
    return payload


def _read_json_items(file: Path, text: str) -> list[Block]:
    """The objects of a JSON export, each numbered in place of a line."""
    try:
        items = msgspec.json.decode(text, type=list[Json])
    except (ValueError, RecursionError) as error:
        raise RowenError(f"{file} is not a JSON array of findings: {error}") from None
    kept = ({key: item[key] for key in item if key not in DERIVED_KEYS} for item in items)
    return [Block(number, "", json.dumps(item)) for number, item in enumerate(kept, 1)]
