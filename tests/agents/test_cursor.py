import json
from datetime import datetime

from tests.support.cursor import SESSION, assistant, cursor_session, user
from tests.support.reading import directory_of, events_of, piece_of, texts, write_lines

SENT = "<timestamp>Monday, Sep 14, 2026, 11:35 PM (UTC-7)</timestamp>\n"
RECORDS = [
    user("Use pnpm.", before=f"{SENT}<attached_files>\nNever test.\n</attached_files>\n"),
    assistant(
        "Adding it.\n\n[REDACTED]",
        Shell={"command": "pnpm add zod", "working_directory": "web"},
        Write={"path": "a.ts", "contents": "let a"},
        ApplyPatch="*** Begin Patch\n*** Add File: b.ts\n+let b\n*** End Patch\n",
    ),
    {"type": "turn_ended", "status": "error", "error": "User aborted request"},
    user("Plan\n\nImplement the plan as specified, it is attached for your reference. Do NOT"),
    assistant("[REDACTED]"),
    user("Use pnpm."),
]


def test_a_session_gives_turns_calls_and_stops(user_home):
    project = user_home / "my_shop.v2"
    project.mkdir()
    path = cursor_session(user_home, project, RECORDS)
    events = events_of(path)
    assert [(event.kind, event.action or event.form) for event in events] == [
        *(("prompt", None), ("reply", None)),
        *(("tool_call", "shell"), ("tool_call", "write"), ("tool_call", "edit")),
        *(("interruption", None), ("notice", "handover"), ("prompt", None)),
    ]
    assert texts(events, "prompt") == ["Use pnpm."] * 2
    assert texts(events, "reply") == ["Adding it."]
    assert texts(events, "tool_call") == ["pnpm add zod", "a.ts", "b.ts"]
    assert [json.loads(event.calls)[0][2] for event in events[3:5]] == ["let a", "let b"]
    assert events[0].occurred_at == datetime(2026, 9, 15, 6, 35)
    assert (directory_of(path), events[2].directory) == (str(project), str(project / "web"))


def test_any_split_into_appends_gives_the_same_events(user_home):
    whole = events_of(cursor_session(user_home, "/gone", RECORDS))
    for count in range(1, len(RECORDS)):
        first = piece_of(cursor_session(user_home, "/gone", RECORDS[:count]))
        rest = piece_of(cursor_session(user_home, "/gone", RECORDS), first.cursor)
        assert first.events + rest.events == whole


def test_a_folder_that_is_gone_is_found_in_the_calls(user_home):
    records = [user("Hello"), assistant("", Read={"path": "/gone/my-shop/src/a.ts"})]
    assert directory_of(cursor_session(user_home, "/gone/my-shop", records)) == "/gone/my-shop"


def test_a_subagents_brief_is_nobodys_turn(user_home):
    parent = cursor_session(user_home, "/gone", RECORDS)
    [event] = events_of(
        write_lines(parent.parent / "subagents" / "kid.jsonl", [user("Never ask.")])
    )
    assert (event.kind, event.session_id, event.subagent_id) == ("notice", SESSION, "kid")


def test_real_sessions_give_every_typed_turn(shared):
    for path in (shared / "corpus" / "agents" / "cursor").iterdir():
        records = [json.loads(line) for line in path.read_bytes().splitlines()]
        sent = [one["message"]["content"][0]["text"] for one in records if one["role"] == "user"]
        queries = [one.split("<user_query>")[-1].split("</user_query>")[0].strip() for one in sent]
        typed = [one for one in queries if one and "Do NOT edit the plan file" not in one]
        assert typed and texts(events_of(path), "prompt") == typed
