"""Reading a transcript as the harvest does, without a register."""

import json
from collections import Counter

from rowen.agents.adapter import FileAdapter, read_safely
from rowen.agents.registry import reader_for
from rowen.agents.source import Cursor


def piece_of(path, cursor=None, **options):
    adapter = FileAdapter(reader_for(str(path)), **options)
    return read_safely(adapter, str(path), cursor or Cursor())


def directory_of(path, cursor=None):
    [directory] = set(piece_of(path, cursor).directories.values())
    return directory


def first_sightings(events):
    seen = {}
    for event in events:
        seen.setdefault(event.event_id, event)
    return list(seen.values())


def events_of(*paths):
    return first_sightings(event for path in paths for event in piece_of(path).events)


def texts(events, kind):
    return [event.text for event in events if event.kind == kind]


def kinds(events):
    return Counter(event.kind for event in events)


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(json.dumps(record).encode() + b"\n" for record in records))
    return path
