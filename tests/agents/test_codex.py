import json

import pytest
import zstandard

from tests.support.other_agents import Rollout
from tests.support.reading import events_of, kinds, piece_of, texts, write_lines

SCRIPT = 'const r = await tools.exec_command({\n  cmd: "make all"\n});\ntext(r);'
FAILED_IN_SCRIPT = [
    {"text": "Script completed\nWall time 0.3 seconds\nOutput:\n"},
    {"text": json.dumps({"exit_code": 2, "output": "No rule\n"})},
]
FAILED_ITEM = {
    "type": "CommandExecution",
    "command": ["/bin/zsh", "-lc", "make all"],
    "exit_code": 2,
    "aggregated_output": "No rule\n",
}
DENIED = (
    'exec_command failed for `make all`: CreateProcess { message: "Denied { exit_code: 2, '
    r'aggregated_output: StreamOutput { text: \"No rule\\n\", truncated_after_lines: None }" }'
)


def spawned_by(parent, born, **meta):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}}
    return Rollout(born, source=source, forked_from_id=parent.id, **meta)


@pytest.mark.parametrize(
    ("tool", "arguments", "output"),
    [
        (
            "shell",
            {"command": ["bash", "-lc", "make all"]},
            json.dumps({"output": "No rule\n", "metadata": {"exit_code": 2}}),
        ),
        ("shell", {"command": ["make", "all"]}, "Exit code: 2\nWall time: 1 s\nOutput:\nNo rule"),
        (
            "exec_command",
            {"cmd": "make all"},
            "Command: /bin/zsh -lc 'make all'\nProcess exited with code 2\nOutput:\n"
            "Total output lines: 900\n\nNo rule",
        ),
        ("exec_command", {"cmd": "make all"}, DENIED),
        ("exec", SCRIPT, FAILED_IN_SCRIPT),
    ],
)
def test_every_versions_wrapper_is_removed(tmp_path, tool, arguments, output):
    call, error = events_of(Rollout().call(tool, arguments, output).save(tmp_path))
    assert (call.action, call.text) == ("shell", "make all")
    assert (error.kind, error.text) == ("tool_error", "Exit code 2\nNo rule")


def test_output_that_only_mentions_a_failure_is_none(tmp_path):
    rollout = Rollout().shell(
        "cat log", "Process exited with code 3\nexec command rejected by user"
    )
    assert kinds(events_of(rollout.save(tmp_path))) == {"tool_call": 1}


def test_a_failure_seen_by_polling_belongs_to_the_command(tmp_path):
    running = "Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n"
    rollout = Rollout().call("exec_command", {"cmd": "make"}, running)
    rollout.call("write_stdin", {"session_id": 7}, running)
    rollout.call("write_stdin", {"session_id": 7}, "Exit code: 2\nOutput:\nNo rule")
    command, *_, error = events_of(rollout.save(tmp_path))
    assert (error.kind, error.action, error.call_id) == ("tool_error", "shell", command.event_id)


def test_a_patch_is_described_by_its_files(tmp_path):
    patch = "*** Begin Patch\n*** Update File: cart.py\n@@\n-a\n+b\n*** End Patch"
    failure = "apply_patch verification failed: Failed to find expected lines"
    call, error = events_of(Rollout().call("apply_patch", patch, failure).save(tmp_path))
    assert (call.action, call.text, error.text) == ("edit", "cart.py", failure)


def test_words_count_once_and_injected_context_never(tmp_path):
    rollout = Rollout().message("user", "<environment_context>…").message("developer", "Rules")
    rollout.prompt("# Context from my IDE setup:\ncart.py\n## My request for Codex:\nFix it.")
    events = events_of(rollout.reply("Done.").prompt("Again.").prompt("Again.").save(tmp_path))
    assert [e.text for e in events if e.text] == ["Fix it.", "Done.", "Again.", "Again."]


def test_a_rejection_and_the_abort_after_it_are_one_event(tmp_path):
    abort = {"type": "turn_aborted", "reason": "interrupted"}
    rollout = Rollout().call("shell", {"command": ["rm"]}, "exec command rejected by user")
    rollout.add("event_msg", **abort).prompt("No.").add("event_msg", **abort)
    found = [event.kind for event in events_of(rollout.save(tmp_path))]
    assert found == ["tool_call", "rejection", "prompt", "interruption"]


def test_paginated_rollouts_give_each_prompt_and_failure_once(tmp_path):
    rollout = Rollout(history_mode="paginated").message("user", "Build.")
    rollout.item(type="UserMessage", content=[{"type": "text", "text": "Build."}])
    rollout.call("exec", SCRIPT, FAILED_IN_SCRIPT, meanwhile={**FAILED_ITEM, "id": "exec-1"})
    rollout.call("exec_command", {"cmd": "make all"}, "Exit code: 2\nOutput:\nNo rule", FAILED_ITEM)
    events = events_of(rollout.save(tmp_path))
    assert texts(events, "prompt") == ["Build."]
    assert texts(events, "tool_error") == ["Exit code 2\nNo rule"] * 2
    assert [call.text for call in events if call.kind == "tool_call" and call.action] == [
        "make all"
    ] * 2


def test_compactions_without_a_summary_each_count_and_name_what_survives(tmp_path):
    rollout = Rollout().prompt("Use tabs.").prompt("Be brief.")
    for _ in range(2):
        rollout.add("compacted", message="", replacement_history=[{"content": "Be brief."}])
        rollout.add("event_msg", type="context_compacted")
    _, kept, first, second = events_of(rollout.save(tmp_path))
    assert (first.kind, first.text, first.details.preserved) == ("compaction", "", [kept.entry_id])
    assert first.compact_event_id != second.compact_event_id


@pytest.mark.parametrize("with_meta", [True, False])
@pytest.mark.parametrize("with_turn_ids", [True, False])
def test_a_fork_adds_only_what_is_new(tmp_path, with_meta, with_turn_ids):
    parent = Rollout().turn(2) if with_turn_ids else Rollout()
    parent.prompt("Build.").shell("make", "No rule", 2).reply("Stuck.").add("compacted")
    fork = Rollout(5, forked_from_id=parent.id).replay(parent, with_meta).prompt("Try just.")
    original = events_of(parent.save(tmp_path))
    *shared, new = events_of(parent.save(tmp_path), fork.save(tmp_path))
    assert shared == original
    assert (new.session_id, new.text) == (fork.id, "Try just.")


def test_unrelated_sessions_share_no_entry_though_their_call_ids_are_equal(tmp_path):
    paths = [Rollout(born).prompt("Build.").shell("make").save(tmp_path) for born in (1, 2)]
    assert kinds(events_of(*paths)) == {"prompt": 2, "tool_call": 2}


@pytest.mark.parametrize("has_start_ordinal", [True, False])
def test_a_subagent_gives_its_own_work_to_the_parent_session(tmp_path, has_start_ordinal):
    parent = Rollout() if has_start_ordinal else Rollout().turn(2)
    parent.prompt("Build.").shell("make")
    start = len(parent.records) + 1 if has_start_ordinal else None
    child = spawned_by(parent, 5, subagent_history_start_ordinal=start).replay(parent)
    [call] = events_of(child.turn(6).prompt("Audit.").shell("ls").save(tmp_path))
    assert (call.session_id, call.subagent_id, call.text) == (parent.id, child.id, "ls")


def test_a_subagents_report_is_tied_to_its_dispatch(tmp_path):
    notice = json.dumps({"agent_path": "a7", "status": {"completed": "Two leaks."}})
    rollout = Rollout().call("spawn_agent", {"message": "Audit."}, '{"agent_id": "a7"}')
    rollout.message("user", f"<subagent_notification>\n{notice}\n</subagent_notification>")
    dispatch, report = events_of(rollout.save(tmp_path))
    assert (report.text, report.call_id) == ("Two leaks.", dispatch.event_id)
    assert report.details.subagent_id == "a7"


def test_the_approval_reviewer_is_not_evidence(tmp_path):
    rollout = Rollout(source={"subagent": {"other": "guardian"}}).prompt("Judge.").reply("Allow.")
    assert events_of(rollout.save(tmp_path)) == []


def test_a_compressed_copy_adds_nothing(tmp_path):
    path = Rollout().prompt("Build.").shell("make", "No rule", 2).save(tmp_path)
    compressed = path.with_suffix(".jsonl.zst")
    compressed.write_bytes(zstandard.compress(path.read_bytes()))
    assert len(events_of(compressed)) == 3
    assert events_of(path, compressed) == events_of(compressed)


def test_the_earliest_format_is_reported_and_not_taken_for_empty(tmp_path):
    path = write_lines(tmp_path / "rollout-2025-06-01.jsonl", [{"type": "message", "role": "user"}])
    assert [line.reason for line in piece_of(path).skipped] == ["a record of an unknown shape"]
