"""A finding as JSON: reading it as a record, making it safe to share, and writing it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

import msgspec

from rowen import clock
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.register.findings import load_findings, stored_occurrences
from rowen.register.queries import first_and_last_seen
from rowen.register.store import Connection
from rowen.schemas.exchange import Imported, Json, Own, Record, StoredOccurrence
from rowen.schemas.findings import QUOTE_LEAD, Finding
from rowen.text import clip, one_line

KNOWN_KEYS = frozenset(Record.__struct_encode_fields__) - {"other_fields"}
QUOTE = re.compile(f"{QUOTE_LEAD}.*”$")
ID_CHARACTERS, TITLE_CHARACTERS = 80, 120
MAX_NESTING = 50
IMPORTED_CAUSE = "imported:"


def as_record(payload: object) -> Record:
    """A record, repaired as the harness repairs one. Raises ValueError with the reason."""
    if not isinstance(payload, dict):
        raise ValueError("it is not a JSON object")
    if _is_deeper(payload, MAX_NESTING):
        raise ValueError(f"it is nested more than {MAX_NESTING} deep")
    known: Json = {"other_fields": {}}
    for key, value in payload.items():
        name = re.sub(r"[\s-]+", "_", key.strip().lower())
        if name not in KNOWN_KEYS:
            known["other_fields"][key] = value
        elif name in ("tier", "status") and isinstance(value, str) and value.strip():
            known[name] = re.sub(r"[\s_]+", "-", value.strip().lower())
        elif value:
            known[name] = value
    record = msgspec.convert(known, Record)
    if not record.why and isinstance(body := payload.get("body"), str):
        record.why = body
    record.id = record.id.strip()
    if not (record.id or record.title.strip() or record.why.strip()):
        raise ValueError("it has no id, title or why")
    record.class_ = record.class_.strip() or "unclassified"
    if not record.title.strip():
        record.title = _rebuilt_title(record)
    record.id = record.id or slug(f"{record.class_}-{record.title}")
    return record


def _is_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deeper(child, levels - 1) for child in children)


def _rebuilt_title(record: Record) -> str:
    words = record.id.removeprefix(f"{record.class_}-").replace("-", " ").strip()
    first_sentence = re.split(r"(?<=[.!?]) ", one_line(record.why))[0]
    return words[:1].upper() + words[1:] or clip(first_sentence, TITLE_CHARACTERS) or record.id


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:ID_CHARACTERS] or "finding"


def parse_time(value: object) -> datetime | None:
    """An ISO time or date as UTC; None for anything else."""
    try:
        return clock.as_utc(datetime.fromisoformat(str(value).strip().upper()))
    except (ValueError, OverflowError):
        return None


def text_field(occurrence: Json, key: str) -> str | None:
    value = occurrence.get(key)
    return None if value is None else str(value)


def _all_strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _all_strings([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from _all_strings(item)


def _map_strings(value: Any, change: Callable[[str, str], str], key: str = "") -> Any:
    """A copy of some JSON, with `change(key, text)` in place of each text."""
    if isinstance(value, str):
        return change(key, value)
    if isinstance(value, dict):
        return {change("", name): _map_strings(item, change, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_map_strings(item, change, key) for item in value]
    return value


def names_private_token(payload: Json, leaks: LeakCheck) -> bool:
    """Ignores the record's project name, which may itself be a private token."""
    own = payload.get("rowen")
    said = payload | {"rowen": own | {"project": None}} if isinstance(own, dict) else payload
    return leaks.finds(*_all_strings(said))


def as_public(value: Any) -> Any:
    """Without home paths, and without the quote that ends a detector's `why`."""
    return _map_strings(value, lambda _, text: without_home_paths(QUOTE.sub(".", text)))


def without_secrets(value: Any) -> Any:
    from rowen.privacy.secrets import REDACTED, redact

    def redacted(key: str, text: str) -> str:
        # Some secrets are recognised only together with their key.
        clean = redact(text)
        if clean == text and key and key not in KNOWN_KEYS and " " not in text:
            labelled = f'"{key}": "{text}"'
            return text if redact(labelled) == labelled else REDACTED
        return clean

    return _map_strings(value, redacted)


def imported_part(finding: Finding) -> Imported:
    return msgspec.json.decode(finding.imported or "{}", type=Imported)


def by_name(findings: Iterable[Finding]) -> dict[str, Finding]:
    """One project's findings, by the id that each has in the project's own files."""
    named = {finding.id: finding for finding in findings}
    for finding in list(named.values()):
        original_id = imported_part(finding).original_id
        if original_id and original_id not in named:
            named[original_id] = named.pop(finding.id)
    return named


def load_occurrences(db: Connection) -> dict[str, dict[str, Json]]:
    """By finding, then by key: the imported ones as they were given, then Rowen's, oldest first."""
    occurrences: dict[str, dict[str, Json]] = defaultdict(dict)
    for row in stored_occurrences(db):
        occurrences[row.finding_id][row.key] = _occurrence_payload(row)
    return occurrences


def _occurrence_payload(row: StoredOccurrence) -> Json:
    if row.imported:
        return msgspec.json.decode(row.imported, type=Json)
    is_fork = row.lineage_id not in (None, row.session_id)
    return {
        "date": row.occurred_at and f"{row.occurred_at:%Y-%m-%d}",
        "session_id": row.session_id,
        "goal_id": row.goal_id,
        "goal_prompt": row.goal_prompt,
        "roadmap": None,
        "compact_event_id": row.compact_event_id,
        "occurred_at": row.occurred_at and f"{row.occurred_at.isoformat()}Z",
        "event_key": row.key,
        **({"lineage_id": row.lineage_id} if is_fork else {}),
        "quote": row.quote,
    }


def load_payloads(db: Connection, project: str | None = None) -> list[Json]:
    """Everything about each finding, oldest first. With `project`, ids are as in its files."""
    findings = [found for found in load_findings(db) if project in (None, found.project)]
    names = {found.id: name for name, found in by_name(findings).items()} if project else {}
    times, occurrences = first_and_last_seen(db), load_occurrences(db)
    return [
        _finding_payload(one, names.get(one.id, one.id), times[one.id], occurrences[one.id])
        for one in findings
        if not one.merged_into
    ]


def _finding_payload(
    finding: Finding, name: str, times: Iterable[datetime | None], occurrences: dict[str, Json]
) -> Json:
    imported = imported_part(finding)
    own = Own(
        project=finding.project,
        original_id=None if imported.original_id == name else imported.original_id,
        cause=None if finding.cause.startswith(IMPORTED_CAUSE) else finding.cause,
        scope=finding.wording.scope,
        instructive=finding.wording.instructive,
        created_at=finding.created_at,
        closed_at=finding.closed_at,
        status_before_closing=finding.status_before_closing,
        reason=finding.reason,
    )
    return {
        "id": name,
        "class": finding.class_,
        "title": finding.wording.title,
        "why": finding.wording.why,
        "how_to_apply": finding.wording.how_to_apply,
        "tier": finding.tier,
        "status": finding.status,
        **imported.other_fields,
        **{
            key: _format_time(time, imported.other_fields.get(key))
            for key, time in zip(("first_seen", "last_seen"), times, strict=True)
        },
        "occurrences": list(occurrences.values()),
        "rowen": msgspec.to_builtins(own),
    }


def _format_time(moment: datetime | None, given: object) -> object:
    """Keeps a file's own spelling of a time, until the time changes."""
    return given if moment in (None, parse_time(given)) else f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def for_a_repo(payloads: Iterable[Json], leaks: LeakCheck) -> list[Json]:
    """What others may read, agents among them: no quote, home path, private name or injection."""
    unquoted = (
        one | {"occurrences": [without(found, "quote") for found in one["occurrences"]]}
        for one in payloads
        if one["class"] != "injection-attempt"
    )
    return [one for one in map(as_public, unquoted) if not names_private_token(one, leaks)]


def without_project(one: Json) -> Json:
    """Such a payload goes to whichever project imports it."""
    own = without(one["rowen"], "project", "created_at")
    return one | {"rowen": own} if own else without(one, "rowen")


def without(fields: Json, *keys: str) -> Json:
    return {key: value for key, value in fields.items() if key not in keys}
