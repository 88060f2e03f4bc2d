"""The format of `trace.md`: entries with their memory snapshots, and recorded rejections."""

import re
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from rowen import clock
from rowen.errors import RowenError
from rowen.files.edits import Splice
from rowen.text import one_line, printable

NEWEST_SCHEMA = 4
UNSET = "_"
FLAGS = re.MULTILINE | re.IGNORECASE
Source = Literal["trace", "memory", "finding", "session"]


def _block_pattern(name: str) -> re.Pattern[str]:
    """A block with no end is still being written, or is damaged. It never takes in the next."""
    opening = rf"[ \t]*<!--\s*{name}\b"
    return re.compile(
        rf"^{opening}(?P<tags>.*)-->[^\S\n]*\n(?P<body>(?:(?!{opening}).*\n)*?)"
        rf"[ \t]*<!--\s*/{name}\s*-->[^\S\n]*(?:\n|\Z)",
        FLAGS,
    )


ENTRY, REJECTION = map(_block_pattern, ("TRACE", "EVOLVE_REJECTION"))
# Within a whole entry, a snapshot that was not closed ends where the next one or the entry does.
SNAPSHOT = re.compile(
    r"^[ \t]*<!--\s*MEMORY\b(?P<tags>.*?)-->(?P<body>(?s:.*?))(?=<!--\s*/?\s*MEMORY\b|\Z)", FLAGS
)
ENTRY_OPENING = re.compile(r"^[ \t]*<!--\s*TRACE\b(.*)", FLAGS)
SNAPSHOT_OPENING = re.compile(r"^[ \t]*<!--\s*MEMORY\b|\Z", FLAGS)
FIELD = re.compile(r"^[ \t]*(\w+)[ \t]*[:：][ \t]*(.*?)[^\S\n]*$", re.MULTILINE)
TAG = re.compile(r"\b(\w+):[ \t]*((?:(?!-->)\S)+)")


class Snapshot(Struct, frozen=True):
    slug: str
    type: str
    text: str
    truncated: bool


class Rejection(Struct):
    pattern: str
    reason: str
    effect: str

    def render(self) -> str:
        lines = "".join(f"{key}: {_as_field(value)}\n" for key, value in asdict(self).items())
        return f"<!-- EVOLVE_REJECTION -->\n{lines}<!-- /EVOLVE_REJECTION -->\n\n"


class TraceEntry(Struct, frozen=True):
    start: int
    end: int
    values: dict[str, Splice]
    """The opening comment's tags, and the fields above the first snapshot, with their places."""
    snapshots: list[Snapshot]
    source: Source = "trace"
    key: str = ""
    """For one from outside the trace: how the register remembers it."""
    skill: str = ""
    """For a correction: the skill that was in use."""

    def __getitem__(self, key: str) -> str:
        return (self.values[key].text if key in self.values else "") or UNSET

    @property
    def status(self) -> str:
        return self["status"].lower() if self["status"] != UNSET else "pending"

    @property
    def validated(self) -> str:
        return self["validated"].lower()

    @property
    def time(self) -> datetime | None:
        try:
            return clock.as_utc(datetime.fromisoformat(self["timestamp"].upper()))
        except (ValueError, OverflowError):
            return None

    @property
    def is_correction(self) -> bool:
        return self["correction"].lower() not in (UNSET, "none", "false")

    @property
    def identity(self) -> str:
        """The same before and after the hook updates the entry's state."""
        fixed = [(key, self[key]) for key in self.values if key not in ("status", "validated")]
        return self.key or repr((fixed, self.snapshots))

    def has(self, snapshot_type: str) -> bool:
        return any(snapshot.type == snapshot_type for snapshot in self.snapshots)

    def update(self, key: str, text: str) -> Splice:
        return self.values[key]._replace(text=text)


def parse_trace(text: str) -> list[TraceEntry]:
    for tags in ENTRY_OPENING.findall(text):
        schema = dict(TAG.findall(tags.lower())).get("schema", "1")
        if not schema.isdecimal() or int(schema) > NEWEST_SCHEMA:
            raise RowenError(
                f"Unsupported trace schema version {schema}. This release reads 1 to "
                f"{NEWEST_SCHEMA}. Nothing was changed."
            )
    return [_parse_entry(text, block) for block in ENTRY.finditer(text)]


def _parse_entry(text: str, block: re.Match[str]) -> TraceEntry:
    start, end = block.span("body")
    fields_end = next(SNAPSHOT_OPENING.finditer(text, start, end)).start()
    found = (*FIELD.finditer(text, start, fields_end), *TAG.finditer(text, *block.span("tags")))
    values = {each[1].lower(): Splice(*each.span(2), each[2]) for each in found}
    snapshots = [_parse_snapshot(each) for each in SNAPSHOT.finditer(block["body"])]
    return TraceEntry(*block.span(), values, snapshots)


def _parse_snapshot(block: re.Match[str]) -> Snapshot:
    tags = {key.lower(): value for key, value in TAG.findall(block["tags"])}
    # The hook does not escape a slug, so it may hold spaces.
    spaced = re.search(r"slug:\s*(.+?)\s+type:", block["tags"], re.IGNORECASE)
    slug = spaced[1] if spaced else tags.get("slug", "unnamed")
    text = block["body"].replace("<! --", "<!--").replace("-- >", "-->").strip()
    return Snapshot(slug, tags.get("type", UNSET).lower(), text, tags.get("truncated") == "1")


def parse_rejections(text: str) -> list[Rejection]:
    blocks = (
        {key.lower(): value for key, value in FIELD.findall(block["body"])}
        for block in REJECTION.finditer(text)
    )
    return [Rejection(*(b.get(key, "") for key in ("pattern", "reason", "effect"))) for b in blocks]


def _as_field(text: str) -> str:
    return printable(one_line(text)).replace("<!--", "<! --").replace("-->", "-- >")
