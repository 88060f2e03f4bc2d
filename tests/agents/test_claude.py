import pytest

from tests.support.reading import events_of, kinds, piece_of, texts, write_lines

NOTICE = (
    "<task-notification><task-id>a7</task-id><result>Two leaks.</result>"
    "<tool_uses>31</tool_uses></task-notification>"
)


def row(operation, content=None, **more):
    return {"type": "queue-operation", "operation": operation, "content": content, **more}


def attachment(prompt, **more):
    return {
        "type": "attachment",
        "attachment": {"type": "queued_command", "prompt": prompt, **more},
    }


def said(role, text, **more):
    return {"type": role, "message": {"content": [{"type": "text", "text": text}]}, **more}


def saved(path, *entries):
    stamped = [
        {"sessionId": "parent", "timestamp": f"2026-03-02T10:00:{number:02}Z", **entry}
        for number, entry in enumerate(entries)
    ]
    return write_lines(path, stamped)


@pytest.mark.parametrize(
    ("text", "fields", "typed"),
    [
        ("<ide_opened_file>a.py</ide_opened_file> Fix <b>.", {}, ["Fix <b>."]),
        ("Go.<system-reminder>Hook <i>says</i></system-reminder>", {}, ["Go."]),
        (
            "<command-name>/fix</command-name><command-args>the cart</command-args>",
            {},
            ["/fix the cart"],
        ),
        ("<command-name>/clear</command-name><command-args></command-args>", {}, []),
        ("<ide_selection>x = 1</ide_selection>", {}, []),
        ("<local-command-stdout>Done</local-command-stdout>", {}, []),
        ("<bash-input>ls</bash-input>", {}, []),
        (NOTICE, {}, []),
        ("A skill's body", {"isMeta": True}, []),
        ("A timer fired", {"origin": {"kind": "task-notification"}}, []),
        ("A task for a subagent", {"isSidechain": True}, []),
    ],
)
def test_only_a_persons_words_are_a_prompt(transcript, text, fields, typed):
    assert texts(events_of(transcript.entry("user", text, **fields).path), "prompt") == typed


def test_unclosed_tags_do_not_stall_the_reader(transcript):
    text = "</ide_a>" + "<system-reminder><ide_b>" * 100_000
    assert texts(events_of(transcript.prompt(text).path), "prompt") == [text]


def test_a_rejection_and_its_marker_are_one_event_and_feedback_is_a_prompt(transcript):
    transcript.rejection("git push", "Ask first.").prompt("[Request interrupted by user]")
    call, rejection, feedback = events_of(transcript.path)
    assert (rejection.kind, rejection.call_id) == ("rejection", call.event_id)
    assert (feedback.kind, feedback.form, feedback.text) == ("prompt", "feedback", "Ask first.")


def test_an_answer_is_a_prompt_only_when_typed(transcript):
    outcome = {
        "questions": [{"options": [{"label": "Red"}, {"label": "Blue"}]}],
        "answers": {"Colour?": "Red, Blue", "Size?": "Neither, use the theme"},
    }
    transcript.call("AskUserQuestion", {}, toolUseResult=outcome)
    assert texts(events_of(transcript.path), "prompt") == ["Neither, use the theme"]

    transcript.path.write_bytes(transcript.path.read_bytes().replace(b"theme", b"th\xe8me"))
    assert texts(events_of(transcript.path), "prompt") == ["Neither, use the th\ufffdme"]


def test_rowens_own_output_is_not_evidence(transcript):
    transcript.shell("rowen list", "Exit code 1\nbash: npm: command not found", is_error=True)
    assert kinds(events_of(transcript.path)) == {"tool_call": 1}


def test_every_block_of_a_message_that_spans_lines_is_kept(transcript):
    transcript.thinking("Hmm.").reply("First.").shell("ls")
    transcript.entry("assistant", "Overloaded", isApiErrorMessage=True)
    assert [event.text for event in events_of(transcript.path)] == ["Hmm.", "First.", "ls"]


def test_copies_nested_in_a_huge_progress_line_are_ignored(transcript):
    copies = {"normalizedMessages": [said("user", "x" * 8_000_000)]}
    piece = piece_of(transcript.entry("progress", data=copies).prompt("Real.").path)
    assert ([event.text for event in piece.events], piece.skipped) == (["Real."], [])


ABSORBED = row("remove", "Wait", reason="absorbed_mid_turn")
HOOK = {"type": "attachment", "attachment": {"type": "hook_success"}}


@pytest.mark.parametrize(
    "records",
    [
        [row("enqueue", "Wait"), row("remove")],
        [row("enqueue", "Wait"), row("dequeue"), said("user", "Wait")],
        [row("enqueue", "Wait"), row("remove"), said("user", "Wait")],
        [row("enqueue", "Wait"), row("remove"), attachment("Wait")],
        [HOOK, row("enqueue", "Wait"), row("remove"), attachment("Wait")],
        [HOOK, row("enqueue", "Wait"), ABSORBED],
        [row("enqueue", "Wait"), ABSORBED, attachment("Wait")],
        [row("enqueue", "Wait"), attachment("Wait"), ABSORBED],
        [attachment("Wait"), ABSORBED],
        [attachment("Wait"), attachment("Job done", commandMode="task-notification")],
        [row("enqueue", "Oops"), row("popAll"), row("enqueue", "Wait"), row("remove")],
    ],
)
def test_a_mid_turn_message_counts_once_each_time_it_is_typed(tmp_path, records):
    turn = [*records, said("assistant", "Right.")]
    assert texts(events_of(saved(tmp_path / "s.jsonl", *turn, *turn)), "prompt") == ["Wait"] * 2


def test_a_compaction_is_one_event_named_for_its_boundary(transcript):
    boundary_offset = transcript.prompt("Start.").path.stat().st_size
    kept = {"preservedMessages": {"uuids": ["u1"]}}
    transcript.entry("system", subtype="compact_boundary", compactMetadata=kept)
    transcript.entry("user", "Caveat", isMeta=True).entry("user", "Sum.", isCompactSummary=True)
    transcript.entry("system", subtype="microcompact_boundary").reply("On.")
    _, compaction, _ = events_of(transcript.path)
    assert (compaction.text, compaction.details.preserved) == ("Sum.", ["u1"])
    assert compaction.compact_event_id == f"s1:{boundary_offset}"


def test_a_compaction_needs_only_a_summary_or_a_boundary(transcript):
    transcript.entry("user", "Old style.", isCompactSummary=True)
    transcript.entry("system", subtype="compact_boundary").prompt("Go on.")
    assert texts(events_of(transcript.path), "compaction") == ["Old style.", ""]


@pytest.mark.parametrize(
    "name",
    ["agent-a7.jsonl", "parent/subagents/agent-a7.jsonl", "p/subagents/workflows/w/agent-a7.jsonl"],
)
def test_a_subagents_file_belongs_to_the_parent_session(tmp_path, name):
    side = {"isSidechain": True, "agentId": "a7"}
    path = saved(tmp_path / name, said("user", "Audit.", **side), said("assistant", "Ok.", **side))
    [reply] = events_of(path)
    assert (reply.session_id, reply.subagent_id, reply.text) == ("parent", "a7", "Ok.")


def test_interleaved_inline_subagents_are_told_apart(tmp_path):
    def side(role, uuid, parent):
        return said(role, uuid, isSidechain=True, uuid=uuid, parentUuid=parent)

    entries = [side("user", "a", None), side("user", "b", None), side("assistant", "a1", "a")]
    entries += [side("assistant", "b1", "b"), side("assistant", "a2", "a1"), said("assistant", "m")]
    a1, b1, a2, main = events_of(saved(tmp_path / "s.jsonl", *entries))
    assert a1.subagent_id == a2.subagent_id != b1.subagent_id
    assert b1.subagent_id
    assert main.subagent_id is None


@pytest.mark.parametrize(
    ("agent_id", "turns", "kept"),
    [
        ("a1", [("user", "Warmup"), ("assistant", "Ready.")], []),
        ("a1", [("assistant", "Ready.")], []),
        ("acompact-1", [("user", "Summarise."), ("assistant", "Summary.")], []),
        ("a1", [("assistant", "Looking."), ("assistant", "Found it.")], ["Found it."]),
    ],
)
def test_housekeeping_subagents_are_not_evidence(tmp_path, agent_id, turns, kept):
    entries = [said(role, text, isSidechain=True, agentId=agent_id) for role, text in turns]
    assert texts(events_of(saved(tmp_path / "agent-a1.jsonl", *entries)), "reply") == kept


def test_a_background_subagents_report_is_tied_to_its_dispatch(transcript):
    launched = {"status": "async_launched", "agentId": "a7"}
    transcript.call("Agent", {"prompt": "Audit"}, toolUseResult=launched).prompt(NOTICE)
    dispatch, report = events_of(transcript.path)
    assert (report.form, report.text, report.call_id) == ("report", "Two leaks.", dispatch.event_id)
    assert (report.details.subagent_id, report.details.tool_calls) == ("a7", 31)


def test_state_stops_growing_whatever_is_left_unanswered(transcript):
    sizes = []
    for start in (100, 200):
        for number in range(start, start + 100):
            launched = {"status": "async_launched", "agentId": f"a{number}"}
            transcript.call("Agent", {}, toolUseResult=launched)
            transcript.entry("assistant", [{"type": "tool_use", "id": f"t{number}"}])
            transcript.entry("user", "Warmup", isSidechain=True, parentUuid=None)
            transcript.entry("attachment", attachment={"type": "queued_command", "prompt": "Hi"})
        sizes.append(len(piece_of(transcript.path).cursor.state))
    assert sizes[1] < sizes[0] * 1.02 < 25_000
