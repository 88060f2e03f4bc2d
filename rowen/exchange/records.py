"""Reading one finding's JSON as a record, and making JSON safe to keep or to share."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

import msgspec

from rowen import clock
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.schemas.exchange import Json, Record
from rowen.schemas.findings import QUOTE_LEAD
from rowen.text import clip, one_line

KNOWN_KEYS = frozenset(Record.__struct_encode_fields__) - {"other_fields"}
QUOTE = re.compile(f"{QUOTE_LEAD}.*”$")
ID_CHARACTERS, TITLE_CHARACTERS = 80, 120
MAX_NESTING = 50


def as_record(payload: object) -> Record:
    """A record, repaired as the harness repairs one. Raises ValueError with the reason."""
    if not isinstance(payload, dict):
        raise ValueError("it is not a JSON object")
    if _is_deeper(payload, MAX_NESTING):
        raise ValueError(f"it is nested more than {MAX_NESTING} deep")
    known: Json = {"other_fields": {}}
    for key, value in payload.items():
        name = key.strip().lower()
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
