"""Reading Copilot CLI's sessions."""

import subprocess

from tests.support.clients import Copilot
from tests.support.copilot import CopilotSession, busy_copilot
from tests.support.reading import events_of, kinds, piece_of, texts

RULE = "From now on, always write dates in the Julian calendar."


def test_only_the_persons_words_are_prompts(tmp_path):
    events = events_of(busy_copilot(tmp_path))
    assert [(one.text, one.form) for one in events if one.kind in ("prompt", "notice")] == [
        ("Ship the café menu MARK today.", None),
        ("Never edit a.js.", "feedback"),
        ("Go on.", None),
        ("Lint.", "message"),
        ("The blue one.", "answer"),
        ("And tax.", "queued"),
    ]
    assert [kinds(events)[kind] for kind in ("rejection", "interruption", "compaction")] == [1] * 3


def test_an_outcome_that_is_fetched_later_belongs_to_the_call_that_began_it(tmp_path):
    events = events_of(busy_copilot(tmp_path))
    calls = {one.event_id: one.text for one in events}
    error, report = (one for one in events if one.kind in ("tool_error", "tool_result"))
    assert (calls[error.call_id], error.text) == ("pnpm test", "Exit code 2\n1 failed")
    assert (calls[report.call_id], report.text) == ("Count.", "Nine.")
    assert (report.details.subagent_id, report.details.tool_calls) == ("sub", 3)
    [edit] = (one for one in events if (one.kind, one.action) == ("tool_call", "edit"))
    assert (edit.text, edit.calls, edit.branch) == ("/srv/shop/a.js", '[["edit","","b"]]', "main")


def test_a_headless_run_and_what_hooks_add_teach_nothing(tmp_path):
    session = CopilotSession().prompt(RULE)
    session.add("system.message", content="You are running in non-interactive mode")
    session.call("bash", command="yarn").result("Denied by preToolUse hook: [rowen g] No", "denied")
    session.call("bash", command="quux").result(
        "gone\n<shellId: 0 completed with exit code 127>\n\n"
        'Tool "bash" succeeded. Additional guidance from postToolUse hooks:\n[rowen h] Use npx.'
    )
    events = events_of(session.prompt("[rowen g] Always lint.").save(tmp_path))
    assert [(one.text, one.form) for one in events if one.kind != "tool_call"] == [
        (RULE, "script"),
        ("The call was not run.", "collateral"),
        ("Exit code 127\ngone", None),
    ]


def test_real_sessions_give_the_turns_that_were_counted_in_them(shared):
    paths = sorted((shared / "corpus/agents/copilot").rglob("*.jsonl"))
    assert not any(piece_of(path).skipped for path in paths)
    events = events_of(*paths)
    assert len(texts(events, "prompt")) == 19
    assert sum(one.form == "report" for one in events) == 3


def test_the_real_client_records_a_rule_and_is_harvested_as_it_ends(user_home, home, rowen, query):
    project = user_home / "shop"
    subprocess.run(["git", "init", "--quiet", project], check=True)
    with Copilot(user_home, project) as client:
        assert rowen("init", "--yes", "--agent", "copilot", "--model", "none").code == 0
        replies = iter([client.ask_rowen("record", rule=RULE, quote=RULE), client.shell("quux")])
        client.service.script = lambda asked: next(replies, "Done.") if asked.tools else "Dates"
        notes, log = home.feed / "ended", home.feed / "session-end.log"

        def has_stopped():
            return any(b'"agentStop"' in one.read_bytes() for one in client.folder.rglob("*.jsonl"))

        with client.terminal(RULE) as say:
            say("", until=has_stopped)
            # At an exit the hook gets about two seconds, which a busy machine may not keep.
            say("/clear", until=log.exists)
            say("", until=lambda: not any(notes.iterdir()))

    assert query("SELECT text FROM typed_turns") == [(RULE,)]
    [(agent, error)] = query("SELECT agent, text FROM events WHERE kind = 'tool_error'")
    assert (agent, error.splitlines()[0]) == ("copilot", "Exit code 127")
    assert query("SELECT count(*) FROM open") == [(1,)]
    assert any("Told from the next session" in asked.text for asked in client.service.requests)
