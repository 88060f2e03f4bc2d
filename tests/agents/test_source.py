"""What holds for every reader: appends, damage, limits, and files as people save them."""

import json

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from rowen.agents import source
from rowen.agents.adapter import FileAdapter, read_safely
from rowen.agents.registry import adapters, reader_for, reader_named
from rowen.agents.source import Cursor
from tests.support.reading import directory_of, events_of, first_sightings, piece_of, texts


def meaning(events):
    return [(event.event_id, event.kind, event.occurred_at, event.text) for event in events]


def between(data, extra):
    lines = data.splitlines(keepends=True)
    return b"".join([*lines[:3], extra, *lines[3:]])


def read_on(path, agent, cursor, most_bytes):
    events = []
    while True:
        piece = read_safely(FileAdapter(reader_named(agent), most_bytes), str(path), cursor)
        assert not piece.is_replaced
        events, cursor = events + piece.events, piece.cursor
        if not piece.has_more:
            return events, piece


HARMLESS = {
    "no final newline": lambda data: data[:-1],
    "half-written tail": lambda data: data + data[:60],
    "two records on a line": lambda data: data.replace(b"}\n{", b"}{", 3),
    "NUL padding": lambda data: between(data, b"\0" * 500) + b"\0" * 9000,
    "replayed history": lambda data: data + data,
    "unknown record": lambda data: between(data, b'{"type": "new-kind", "payload": {"a": [1]}}\n'),
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "CR": lambda data: data.replace(b"\n", b"\r"),
    "byte order mark": lambda data: b"\xef\xbb\xbf" + data,
    "UTF-16": lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
    "Zstandard": zstandard.compress,
}
REPORTED = {
    "bad line": b'{"type":"user","mess\n',
    "stub before a record": b'{"type":"pr-link","prNu',
    "middle of base64": b"QUJDREVGRw==\n",
    "comment": b"// exported by hand\n",
    "wrong shape": b'{"type": 5}\n',
    "deep nesting": b'{"type":"user","content":' + b"[" * 200_000 + b"]" * 200_000 + b"}\n",
}


@given(choices=st.data())
def test_any_split_into_appends_gives_the_same_events(busy_path, choices):
    agent, clean = reader_for(str(busy_path)).AGENT, busy_path.read_bytes()
    damage = choices.draw(st.sampled_from([b"", b"\0" * 9, b'{"stub":"a', b"oops\n"]))
    data = between(clean, damage).replace(b"}\n{", b"}{", choices.draw(st.integers(0, 2)))
    cuts = choices.draw(st.lists(st.integers(0, len(data)), max_size=12))
    most_bytes = choices.draw(st.integers(1, len(data)))
    busy_path.write_bytes(data)
    whole = piece_of(busy_path)

    events, cursor = [], Cursor()
    for cut in [*sorted(cuts), len(data)]:
        busy_path.write_bytes(data[:cut])
        more, piece = read_on(busy_path, agent, cursor, most_bytes)
        events, cursor = events + more, piece.cursor
    busy_path.write_bytes(clean)

    assert len(whole.events) > 6
    assert first_sightings(events) == first_sightings(whole.events)
    assert cursor == whole.cursor
    assert piece.directories.items() <= whole.directories.items()


@pytest.mark.parametrize("form", HARMLESS)
def test_harmless_changes_give_the_same_events(busy_path, form):
    expected = meaning(events_of(busy_path))
    busy_path.write_bytes(HARMLESS[form](busy_path.read_bytes()))
    piece = piece_of(busy_path)
    assert meaning(first_sightings(piece.events)) == expected
    assert piece.skipped == []


@pytest.mark.parametrize("form", REPORTED)
def test_damage_is_reported_at_its_offset_and_costs_nothing_else(busy_path, form):
    expected = meaning(events_of(busy_path))
    data = between(busy_path.read_bytes(), REPORTED[form])
    busy_path.write_bytes(data)
    assert meaning(events_of(busy_path)) == expected
    assert [line.byte_offset for line in piece_of(busy_path).skipped] == [data.find(REPORTED[form])]


@pytest.mark.parametrize(
    ("written", "read"),
    [(rb"\ud83d", "\ufffd"), (b"\xe9", "\ufffd"), ("\u2028".encode(), "\u2028")],
)
def test_odd_characters_keep_their_record(busy_path, written, read):
    busy_path.write_bytes(busy_path.read_bytes().replace(b"MARK", written))
    assert texts(events_of(busy_path), "prompt")[0] == f"Ship the café menu {read} today."


@given(choices=st.data())
def test_no_value_in_any_field_stops_a_reader(busy_path, choices):
    clean = busy_path.read_bytes()
    records = [json.loads(line) for line in clean.splitlines()]
    holders = list(records)
    for holder in holders:
        values = holder.values() if isinstance(holder, dict) else holder
        holders += [value for value in values if value and isinstance(value, dict | list)]
    odd = st.sampled_from([None, 7, True, "", "x", [], [[None]], {}, {"text": 1}, [{"text": [2]}]])
    for holder in choices.draw(st.lists(st.sampled_from(holders), min_size=5, max_size=20)):
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        holder[choices.draw(st.sampled_from(keys))] = choices.draw(odd)
    data = "".join(json.dumps(record) + "\n" for record in records).encode()
    agent = reader_for(str(busy_path)).AGENT
    busy_path.write_bytes(data)
    piece = read_safely(adapters()[agent], str(busy_path), Cursor())
    busy_path.write_bytes(clean)

    assert piece.cursor.offset == len(data)
    assert all(event.session_id and isinstance(event.text, str) for event in piece.events)


def test_a_line_past_the_limit_is_skipped_and_named(busy_path, monkeypatch):
    monkeypatch.setattr(source, "LONGEST_LINE_BYTES", 1 << 20)
    expected = meaning(events_of(busy_path))
    busy_path.write_bytes(between(busy_path.read_bytes(), b'{"a":"' + b"x" * (3 << 20) + b'"}\n'))
    assert meaning(events_of(busy_path)) == expected
    assert [line.reason for line in piece_of(busy_path).skipped] == [
        "longer than the limit of 1 MiB"
    ]


@pytest.mark.parametrize("depth", [200, 600, 900, 950, 990, 5000])
def test_a_nested_record_is_read_or_reported(transcript, depth):
    transcript.call("Odd", {"a": "DEEP"}, "DEEP", is_error=True).prompt("Still here.")
    deep = b"[" * depth + b"]" * depth
    transcript.path.write_bytes(transcript.path.read_bytes().replace(b'"DEEP"', deep, 1))
    piece = piece_of(transcript.path)
    was_read = bool(texts(piece.events, "tool_call"))
    assert [line.reason for line in piece.skipped] == ([] if was_read else ["nested too deeply"])
    assert was_read or depth > 200
    assert texts(piece.events, "prompt") == ["Still here."]


@pytest.mark.parametrize("growth", [0, 3])
def test_a_shrunk_or_replaced_file_is_read_from_the_top(transcript, growth):
    cursor = piece_of(transcript.prompt("First draft.").prompt("Second.").path).cursor
    transcript.path.write_bytes(b"")
    transcript.prompt("Restored.")
    for _ in range(growth):
        transcript.reply("More.")
    piece = piece_of(transcript.path, cursor)
    assert piece.is_replaced
    assert texts(piece.events, "prompt") == ["Restored."]


def test_a_compressed_file_is_read_in_pieces(busy_path):
    expected, data = events_of(busy_path), busy_path.read_bytes()
    agent = reader_for(str(busy_path)).AGENT
    busy_path.write_bytes(zstandard.compress(data[:700]) + zstandard.compress(data[700:]))
    assert first_sightings(read_on(busy_path, agent, Cursor(), 300)[0]) == expected


def test_damaged_compression_is_an_unreadable_file(busy_path):
    busy_path.write_bytes(zstandard.compress(b"{}")[:4] + b"\xff" * 50)
    with pytest.raises(OSError, match="Zstandard data is damaged"):
        piece_of(busy_path)


def test_the_directory_is_the_first_one_however_late_reading_resumes(transcript):
    cursor = piece_of(transcript.prompt("Start.").path).cursor
    transcript.entry("user", "Go on.", cwd="/srv/shop/web")
    assert directory_of(transcript.path, cursor) == "/srv/shop"
    assert adapters()["claude"].first_session(str(transcript.path)) == ("s1", "/srv/shop")


def test_long_tool_text_is_clipped_and_peoples_words_are_not(transcript):
    long = "start " + "word " * 9000 + "end"
    events = events_of(transcript.prompt(long).shell("make", long, is_error=True).path)
    [error] = texts(events, "tool_error")
    assert texts(events, "prompt") == [long]
    assert len(error) <= 2000
    assert error.startswith("start")
    assert error.endswith("end")
