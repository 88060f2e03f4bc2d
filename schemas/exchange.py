"""Findings in files: the records of a Markdown register, and what an import did."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct, field

from rowen.schemas.findings import Scope, Status, Tier

Json = dict[str, Any]
Format = Literal["markdown", "json", "csv", "parquet"]


class Own(Struct, omit_defaults=True):
    """What Rowen knows of a finding and the harness has no field for. A record's `rowen` key."""

    project: str | None = None
    original_id: str | None = None
    cause: str | None = None
    scope: Scope = "project"
    instructive: bool = True
    created_at: datetime | None = None
    closed_at: datetime | None = None
    status_before_closing: Status | None = None
    reason: str | None = None


class Record(Struct, kw_only=True):
    """One finding, as read from a file."""

    id: str = ""
    class_: str = field(name="class", default="")
    title: str = ""
    why: str = ""
    how_to_apply: str = ""
    tier: Tier = "automatic"
    status: Status = "open"
    occurrences: list[Json] = []
    own: Own = field(name="rowen", default_factory=Own)
    other_fields: Json = {}
    """Every other key, such as `evidence`, `first_seen` and `last_seen`, as it was given."""


class Imported(Struct, omit_defaults=True):
    """The `imported` column of a finding."""

    original_id: str | None = None
    """Its id in the file, if another project had that id first."""
    first_seen: datetime | None = None
    last_seen: datetime | None = None
    """The record's own times, where they say more than its occurrences do."""
    other_fields: Json = {}


class StoredOccurrence(Struct):
    finding_id: str
    key: str
    session_id: str | None = None
    lineage_id: str | None = None
    occurred_at: datetime | None = None
    quote: str | None = None
    compact_event_id: str | None = None
    goal_id: str | None = None
    goal_prompt: str | None = None
    imported: str | None = None
    """JSON: the occurrence as a file gave it. None if it was harvested."""


class ImportSummary(Struct):
    projects: list[str] = []
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    merged: int = 0
    occurrences_added: int = 0
    leak_drops: int = 0
    unreadable: list[str] = []
    """Where each block that could not be read is, and why."""
    warnings: list[str] = []
    dry_run: bool = False
