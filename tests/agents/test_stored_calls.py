"""What the readers keep of a call for a guard's backtest."""

import json

from rowen.agents.adapter import KEPT_FOR_GUARDS_CHARACTERS, read_safely
from rowen.agents.registry import adapters
from rowen.agents.source import Cursor

PATCH = (
    "*** Begin Patch\n*** Update File: a.py\n@@\n same\n-old\n+new\n"
    "*** Add File: b c.py\n+DB_PASSWORD=hunter2hunter2\n*** End Patch"
)
EDITS = [["edit", "a.py", "new"], ["edit", "b c.py", "DB_PASSWORD=[redacted]"]]


def calls_in(path, agent, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    events = read_safely(adapters()[agent], str(path), Cursor()).events
    return [event for event in events if event.kind == "tool_call"]


def test_codex_keeps_each_file_of_a_patch_and_where_a_command_ran(tmp_path):
    meta = {"id": "s1", "cwd": "/srv/shop", "git": {"branch": "main"}}
    script = f"await tools.apply_patch({json.dumps(PATCH)})"
    shell = json.dumps({"cmd": "ls", "workdir": "web"})
    payloads = [
        {"type": "custom_tool_call", "name": "apply_patch", "input": PATCH},
        {"type": "custom_tool_call", "name": "exec", "input": script},
        {"type": "function_call", "name": "exec_command", "arguments": shell},
    ]
    records = [{"type": "session_meta", "payload": meta}]
    records += [{"type": "response_item", "payload": payload} for payload in payloads]
    direct, scripted, command = calls_in(tmp_path / "rollout.jsonl", "codex", records)
    assert json.loads(direct.calls) == json.loads(scripted.calls) == EDITS
    assert (command.calls, command.directory, command.branch) == (None, "/srv/shop/web", "main")


def test_gemini_keeps_added_lines_up_to_the_cap_and_skills(tmp_path):
    made = [
        {"name": "replace", "args": {"file_path": "a.py", "old_string": "a", "new_string": "a\nb"}},
        {"name": "write_file", "args": {"file_path": "b.py", "content": "line\n" * 9000}},
        {"name": "activate_skill", "args": {"name": "review"}},
    ]
    records = [{"sessionId": "s1"}, {"id": "m1", "type": "gemini", "toolCalls": made}]
    events = calls_in(tmp_path / "session.jsonl", "gemini", records)
    [edit], [write], [skill] = (json.loads(event.calls) for event in events)
    assert (edit[2], skill[:2]) == ("b", ["skill", "review"])
    assert KEPT_FOR_GUARDS_CHARACTERS - 5 < len(write[2]) <= KEPT_FOR_GUARDS_CHARACTERS
