"""Reading a transcript as the harvest does, without a register."""

import json
from collections import Counter

from rowen.agents.pieces import read_piece
from rowen.agents.registry import reader_for
from rowen.agents.source import Cursor


def piece_of(path, cursor=None, **options):
    return read_piece(str(path), reader_for(str(path)).AGENT, cursor or Cursor(), **options)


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
