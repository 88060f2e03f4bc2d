"""Reading pi's sessions, and telling them from Claude Code's."""

from rowen.agents import registry
from rowen.agents.claude import reader as claude
from rowen.agents.registry import files_under, reader_for, usual_folders
from tests.support.clients import Pi
from tests.support.pi import PiSession, busy_pi
from tests.support.reading import directory_of, events_of, kinds, piece_of, texts, write_lines


def test_turns_are_the_persons_words_and_a_branch_takes_some_back(tmp_path):
    events = events_of(busy_pi(tmp_path))
    prompts = {one.entry_id: (one.text, one.form) for one in events if one.kind == "prompt"}
    first, npm, yarn, skill, queued, _ = prompts
    assert [prompts[one] for one in (first, skill, queued)] == [
        ("Ship the café menu MARK today.", None),
        ("/ship to prod", "command"),
        ("Be brief.", "queued"),
    ]
    rewind, compaction = (one.details for one in events if one.detail)
    assert (rewind.taken_back, compaction.preserved) == ([npm, yarn], [queued])
    assert (kinds(events)["interruption"], texts(events, "tool_error")) == (1, ["No match"])
    edit = next(one for one in events if one.action == "edit")
    assert (edit.text, edit.calls) == ("a.js", '[["edit","","b"]]')


def test_an_old_file_gives_the_same_events_once_pi_has_added_ids(tmp_path):
    session = PiSession().turn("One.").turn("Two.")
    new = events_of(session.save(tmp_path))
    for record in session.records[1:]:
        del record["id"], record["parentId"]
    old = events_of(session.save(tmp_path))
    assert len(old) == 4
    assert [one.event_id for one in old] == [one.event_id for one in new]


def test_another_programs_lines_are_no_transcript(tmp_path):
    assert reader_for(str(write_lines(tmp_path / "log.jsonl", [{"level": "info"}]))) is None


def test_a_file_that_was_taken_for_claude_codes_is_read_again(tmp_path, monkeypatch, rowen, query):
    path = PiSession().turn("Add tax.").save(tmp_path)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(registry, "READERS", (claude,))
        earlier_release.setattr(claude, "recognises", lambda path, head: True)
        rowen("harvest", path)
    assert query("SELECT agent, event_count FROM transcripts") == [("claude", 0)]
    rowen("harvest", path)
    assert query("SELECT agent, event_count FROM transcripts") == [("pi", 2)]


def test_real_sessions_give_the_turns_that_were_counted_in_them(shared):
    paths = sorted((shared / "corpus/agents/pi").glob("*.jsonl"))
    assert not any(piece_of(path).skipped for path in paths)
    events = events_of(*paths)
    assert len(texts(events, "prompt")) == 106


def test_the_real_client_writes_a_session_that_is_found_and_read(user_home, tmp_path):
    with Pi(user_home, tmp_path) as client:
        client.session("Build it.", client.shell("echo broken; exit 3"), "It failed.")
    [path] = (path for root in usual_folders() for path in files_under(root, []))
    assert directory_of(path) == str(tmp_path)
    assert [(one.kind, one.text) for one in events_of(path)] == [
        ("prompt", "Build it."),
        ("tool_call", "echo broken; exit 3"),
        ("tool_error", "Exit code 3\nbroken"),
        ("reply", "It failed."),
    ]
