import json

import pytest

from tests.support.other_agents import Chat
from tests.support.reading import directory_of, events_of, kinds, piece_of, texts, write_lines

OLD_FOOTER = "Error: (none)\nExit Code: {}\nSignal: 0\nBackground PIDs: (none)"


def short_chat():
    chat = Chat().message("user", "Fix the café.")
    chat.message("gemini", "Looking.", thoughts=[{"subject": "Plan", "description": "Read it."}])
    return chat.call("read_file", {"file_path": "a.py"}, "error", error="File not found.")


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: json.dumps(json.loads(text)).encode(),
    ],
)
def test_both_forms_give_the_same_events_however_they_are_saved(tmp_path, resave):
    document = short_chat().save_document(tmp_path)
    document.write_bytes(resave(document.read_text()))
    found = [event.text for event in events_of(document)]
    assert found == ["Fix the café.", "Read it.", "Looking.", "a.py", "File not found."]
    assert events_of(document, short_chat().save_lines(tmp_path)) == events_of(document)


def test_a_rewritten_document_keeps_its_events_and_gains_the_new(tmp_path):
    chat = short_chat()
    before = piece_of(chat.save_document(tmp_path))
    after = piece_of(chat.message("user", "Thanks.").save_document(tmp_path), before.cursor)
    assert after.events[:-1] == before.events
    assert after.events[-1].text == "Thanks."


def test_a_half_written_document_is_reported_and_read_when_whole(tmp_path):
    path = short_chat().save_document(tmp_path)
    path.write_bytes(path.read_bytes()[:300])
    torn = piece_of(path)
    assert (torn.events, len(torn.skipped)) == ([], 1)
    assert len(piece_of(short_chat().save_document(tmp_path), torn.cursor).events) == 5


def test_the_last_copy_of_a_message_wins_and_rewound_turns_stay(tmp_path):
    chat = Chat().message("user", "Delete it.").message("gemini", "Del", id="g")
    chat.message(
        "gemini", "Deleted.", id="g", toolCalls=[{"name": "glob", "args": {"pattern": "*"}}]
    )
    batch = [chat.records[0], {"id": "u2", "type": "user", "content": [{"text": "Keep it."}]}]
    chat.records += [{"$rewindTo": "m0"}, {"$set": {"summary": "x"}}, {"$set": {"messages": batch}}]
    found = [event.text for event in piece_of(chat.save_lines(tmp_path)).events]
    assert found == ["Delete it.", "Deleted.", "*", "", "Keep it."]


@pytest.mark.parametrize(
    ("output", "error"),
    [
        (f"Command: x\nDirectory: (root)\nOutput: No\n{OLD_FOOTER.format(2)}", ["Exit code 2\nNo"]),
        (f"Command: x\nOutput: (empty)\n{OLD_FOOTER.format(1)}", ["Exit code 1"]),
        (f"Command: x\nOutput: Exit Code: 5\nExit Code: 4\n{OLD_FOOTER.format(0)}", []),
        ("Output: a\nError: no module\nExit Code: 1", ["Exit code 1\na\nError: no module"]),
        (
            "<untrusted_context>\nOutput: No\nExit Code: 2\n</untrusted_context>",
            ["Exit code 2\nNo"],
        ),
        ("Output: fine\nProcess Group PGID: 9", []),
    ],
)
def test_a_commands_exit_code_says_whether_it_failed(tmp_path, output, error):
    assert texts(events_of(Chat().shell("x", output).save_lines(tmp_path)), "tool_error") == error


def test_only_a_persons_words_are_a_prompt(tmp_path):
    chat = Chat().message("user", "<session_context>tree").message("user", "System: Please go on.")
    chat.message("user", [{"functionResponse": {}}]).message("error", "[API Error]")
    chat.message("user", [{"text": "See @a"}, {"text": "--- Content from referenced files ---\nx"}])
    chat.message("user", "A command's long prompt", displayContent="/review the cart")
    found = [event.text for event in events_of(chat.save_lines(tmp_path))]
    assert found == ["See @a", "/review the cart"]


def test_a_cancelled_call_and_its_notice_are_one_event(tmp_path):
    chat = Chat().call("replace", {}, "cancelled").message("info", "Request cancelled.")
    chat.message("user", "No.").message("info", "Request cancelled.")
    found = kinds(events_of(chat.save_lines(tmp_path)))
    assert found == {"tool_call": 1, "rejection": 1, "prompt": 1, "interruption": 1}


def test_a_subagents_chat_belongs_to_the_session_of_its_folder(tmp_path):
    chat, parent = Chat("child").message("user", "Audit.").message("gemini", "Ok."), "a" * 36
    path = write_lines(tmp_path / "chats" / parent / "child.jsonl", [chat.header, *chat.records])
    [reply] = events_of(path)
    assert (reply.session_id, reply.subagent_id) == (parent, "child")


@pytest.mark.parametrize("project", ["/srv/my shop", "C:\\Users\\dev\\shop"])
@pytest.mark.parametrize("clue", ["marker", "list", "own chat", "other chat"])
def test_the_project_folder_is_found_from_any_clue(tmp_path, project, clue):
    chat, mention = Chat(project=project), {"file_path": f"{project}/src/a.py"}
    path = chat.call("read_file", mention if clue == "own chat" else {}).save_document(tmp_path)
    if clue == "marker":
        (path.parent.parent / ".project_root").write_text(f"{project}\n")
    elif clue == "list":
        (tmp_path / "projects.json").write_text(json.dumps({"projects": {project: "shop"}}))
    elif clue == "other chat":
        Chat("other", project).call("read_file", mention).save_document(tmp_path)
    assert directory_of(path) == project


def test_with_no_clue_projects_still_stay_apart(tmp_path):
    chats = [Chat("a", "/srv/one"), Chat("b", "/srv/one"), Chat("c", "/srv/two")]
    a, b, c = (directory_of(chat.message("user", "Hi").save_document(tmp_path)) for chat in chats)
    assert a == b != c
