"""A reader written to the protocol of c855f1a is still harvested."""

import json
from datetime import datetime
from importlib import import_module
from pathlib import Path

import msgspec
import pytest

from rowen.readers.agents import READERS
from rowen.readers.calls import Call, describe_call, forget_oldest, shell_failure
from rowen.readers.source import Memory
from rowen.schemas.events import Event

RULE = "Never edit the lock file by hand."


class Line(msgspec.Struct):
    id: str
    type: str
    at: datetime
    text: str = ""
    folder: str = ""
    call: str = ""


class State(Memory):
    calls: dict[str, Call] = msgspec.field(default_factory=dict)


class Quill:
    """An invented agent. Only the first line of a file names its session and its folder."""

    AGENT = "quill"

    def __init__(self):
        self.parsed = []

    def folders(self):
        return [Path.home() / ".quill"]

    def claims(self, path):
        return path.endswith(".quill.jsonl")

    def recognises(self, path, head):
        return b'"type": "quill"' in head

    def is_subagent(self, path):
        return False

    def read(self, source):
        state = source.state(State)
        decoder = msgspec.json.Decoder(Line)
        return source.events(decoder, lambda line, offset: self.parse(state, line, offset))

    def parse(self, state, line, offset):
        def event(kind, text, **more):
            return Event(line.id, 0, state.session_id, kind, line.at, text, offset, **more)

        self.parsed.append(line.id)
        if line.type == "quill":
            state.session_id, state.directory = line.id, line.folder
        elif line.type == "run":
            text = describe_call("shell", {"command": line.text})
            call = event("tool_call", text, tool="run", action="shell")
            state.calls[line.id] = Call.of(line.id, call)
            forget_oldest(state.calls)
            yield call
        elif line.type == "failed":
            call = state.calls.pop(line.call)
            kind, text, form = call.evidence(shell_failure(127, line.text), has_failed=True)
            yield event(kind, text, form=form, **call.about())
        else:
            yield event(line.type, line.text)


@pytest.fixture
def quill(monkeypatch):
    reader = Quill()
    monkeypatch.setattr(import_module("rowen.readers.agents"), "READERS", (reader, *READERS))
    return reader


def append(path, *lines):
    with path.open("a") as file:
        for id, type, more in lines:
            print(
                json.dumps({"id": id, "type": type, "at": "2026-03-02T10:00:00", **more}), file=file
            )


def test_it_is_harvested_from_where_it_stopped(quill, rowen, query, tmp_path):
    path = tmp_path / "one.quill.jsonl"
    append(
        path,
        ("s1", "quill", {"folder": "/srv/shop"}),
        ("a", "prompt", {"text": "Add a cart."}),
        ("b", "reply", {"text": "I edited the lock file."}),
        ("c", "run", {"text": "pnpm test"}),
    )
    assert rowen("harvest", tmp_path).code == 0
    append(
        path,
        ("d", "failed", {"call": "c", "text": "bash: pnpm: command not found"}),
        ("e", "prompt", {"text": RULE}),
    )
    quill.parsed.clear()
    assert rowen("harvest", tmp_path).code == 0

    assert quill.parsed == ["d", "e"]
    assert query("SELECT entry_id, kind, call_id FROM events ORDER BY byte_offset") == [
        ("a", "prompt", None),
        ("b", "reply", None),
        ("c", "tool_call", None),
        ("d", "tool_error", "c:0"),
        ("e", "prompt", None),
    ]
    assert query("SELECT session_id, agent, project FROM sessions") == [
        ("s1", "quill", "/srv/shop")
    ]
    assert query("SELECT event_id, class FROM candidates ORDER BY ALL") == [
        ("d:0", "friction"),
        ("e:0", "correction"),
    ]


def test_a_renamed_file_is_recognised_by_its_first_bytes(quill, rowen, query, tmp_path):
    start = ("s1", "quill", {"folder": "/srv/shop"})
    append(tmp_path / "renamed.json", start, ("a", "prompt", {"text": "Add a cart."}))
    assert rowen("harvest", tmp_path).code == 0
    assert query("SELECT agent, text FROM events") == [("quill", "Add a cart.")]
