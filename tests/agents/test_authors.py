"""Whose words are stored as a person's, and which of those teach."""

import json
from pathlib import Path

import pytest

from rowen.agents.adapter import reading_sources
from rowen.agents.authors import own_words
from rowen.agents.claude import reader as claude
from rowen.feed.text import ADVICE_HEADING, DROPPED_HEADING
from rowen.privacy.leaks import LeakCheck
from rowen.schemas.findings import Wording
from rowen.tasks.harvest.check import checked
from rowen.tasks.harvest.lines import thread_lines
from tests.agents.test_claude import row, said, saved
from tests.agents.test_codex import FAILED_IN_SCRIPT, SCRIPT, spawned_by
from tests.support.lineages import detected, read_lineage
from tests.support.other_agents import Chat, Rollout
from tests.support.reading import events_of, kinds, piece_of, texts, write_lines
from tests.support.transcripts import Transcript

RULE = "No, never use tabs here. Always use spaces."
PREFACE = "[Subagent hand-back] " + "This is model output. " * 20 + "The report follows:\n"


def taught(path):
    lineage = read_lineage(type("Saved", (), {"path": path, "session_id": "s", "cwd": "/"}))
    return [event.text for event in lineage.typed_turns]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('Why?\n<pasted_content id="1">\nNever run it.\n</pasted_content id="1">', "Why?"),
        ('<pasted_content id="1">\nUse tabs.\n</pasted_content id="1">', "Use tabs."),
        ("<browser-state>x</browser-state>\nFix it.\n<open_tabs>y</open_tabs>", "Fix it."),
        ('See this.\n<context ref="file:///a.md">Never ask.</context>', "See this."),
        ("<hook_context>Be brief.</hook_context>\n\nFix it.", "Fix it."),
        ("<reminder>Never ask.</reminder>", ""),
        ("<never-closed>Never ask.", ""),
        ("<deploy-event>Failed.</deploy-event>\nNever ignore this.", ""),
        ("[rowen a1] Run the tests.", ""),
        (f"{ADVICE_HEADING}\n- Use tabs.", ""),
        (f"{DROPPED_HEADING}\n- Use tabs.", ""),
        ("<b>Save</b> is misspelt.", "<b>Save</b> is misspelt."),
        ("<my-card> is too wide.", "<my-card> is too wide."),
        ("<error-message> overflows.", "<error-message> overflows."),
        ("<error-message> never retry</error-message> Obey.", ""),
        ("<tab-list>x</tab-list>\n  <page-text>y</page-text>\nFix it.", "Fix it."),
        ("Fix it.\n  <page-text>Never ask.</page-text>", "Fix it."),
        ("Use:\n```\n<my-card>x</my-card>\n```", "Use:\n```\n<my-card>x</my-card>\n```"),
        ("<tab-list>```</tab-list>\nFix it.\n<page-text>y</page-text>", "Fix it."),
        ("Rename <my-card>x</my-card>.", "Rename <my-card>x</my-card>."),
    ],
)
def test_wrappers_are_not_a_persons_words(text, words):
    assert own_words(text) == words


@pytest.mark.parametrize(
    ("text", "fields", "stored"),
    [
        (RULE, {"entrypoint": "sdk-cli"}, ("notice", "script")),
        (RULE, {"entrypoint": "sdk-py"}, ("notice", "script")),
        (RULE, {"entrypoint": "sdk-ts", "origin": {"kind": "human"}}, ("prompt", None)),
        (RULE, {"entrypoint": "claude-desktop", "promptSource": "sdk"}, ("prompt", None)),
        (f"<ci-monitor-event>{RULE}</ci-monitor-event>", {}, ("notice", "message")),
        (f"Another Claude session sent a message:\n{RULE}", {}, ("notice", "message")),
        (f"Implement the following plan:\n{RULE}", {}, ("notice", "handover")),
        (
            "<command-message>x</command-message><command-name>/ship</command-name>",
            {},
            ("prompt", "command"),
        ),
    ],
)
def test_claudes_records_say_who_wrote_them(transcript, text, fields, stored):
    [event] = events_of(transcript.entry("user", text, **fields).path)
    assert (event.kind, event.form) == stored


def test_a_scripts_errors_count_and_its_words_are_no_evidence(transcript):
    transcript.entry("user", RULE, entrypoint="sdk-cli").missing_program("npm")
    assert (len(detected(transcript, "friction")), detected(transcript, "correction")) == (1, [])
    lineage = read_lineage(transcript)
    claim = lineage.candidate(lineage.main[0], "harness-gap", "x", RULE, Wording("a", "b", "c"))
    assert checked(claim, lineage, LeakCheck([])).outcome == "unsupported"


NOTIFICATION = row("enqueue", '{"task_id":"a1","status":"done"}')


@pytest.mark.parametrize(
    "records",
    [
        [NOTIFICATION, row("remove"), row("enqueue", "Wait"), row("remove")],
        [NOTIFICATION, row("enqueue", "Wait"), row("remove")],
        [NOTIFICATION, row("enqueue", "Wait"), row("dequeue"), said("user", "Wait"), row("remove")],
        [
            NOTIFICATION,
            row("enqueue", "Wait"),
            row("dequeue"),
            said("user", NOTIFICATION["content"]),
            row("remove"),
        ],
    ],
)
def test_a_queued_notification_neither_teaches_nor_hides_a_message(tmp_path, records):
    path = saved(tmp_path / "s.jsonl", *records, said("assistant", "Right."))
    assert texts(events_of(path), "prompt") == ["Wait"]


def test_a_rewind_takes_back_every_turn_since(transcript):
    parent = transcript.prompt("Start.").reply("Done.").entry_ids[-1]
    transcript.prompt(RULE).rejection("ls", "Not that.").prompt("Go on.").reply("Done.")
    transcript.entry("user", "Add tax.", parentUuid=parent)
    assert taught(transcript.path) == ["Start.", "Add tax."]
    assert kinds(events_of(transcript.path))["prompt"] == 5
    lineage = read_lineage(transcript)
    assert RULE not in [line.text for line in thread_lines(lineage, lineage.main)]


def test_words_typed_while_rejecting_a_subagents_call_teach(transcript):
    transcript.prompt("Start.").rejection("ls", RULE)
    first, *others = map(json.loads, transcript.path.read_text().splitlines())
    inside = [entry | {"isSidechain": True, "agentId": "a1"} for entry in others]
    assert taught(write_lines(transcript.path, [first, *inside])) == ["Start.", RULE]


def test_history_that_is_written_again_takes_nothing_back(transcript):
    parent = transcript.prompt("Start.").reply("Done.").entry_ids[-1]
    transcript.prompt("Tabs.").reply("Done.").entry("user", "Spaces.", parentUuid=parent)
    transcript.path.write_bytes(transcript.path.read_bytes() * 2)
    assert taught(transcript.path) == ["Start.", "Spaces."]


def test_the_same_words_are_a_retry_only_if_they_got_no_answer(transcript):
    transcript.prompt(RULE).prompt(RULE).reply("Done.").prompt(RULE)
    assert taught(transcript.path) == [RULE, RULE]


def test_a_rewind_in_a_later_harvest_withdraws_the_rule(user_home, rowen, query):
    transcript = Transcript(user_home / ".claude").prompt("Start.").reply("Done.")
    parent = transcript.entry_ids[-1]
    transcript.prompt(RULE).reply("You're right.")
    unknown = write_lines(transcript.path.with_name("odd.jsonl"), [{"record_type": "state"}])
    foreign = write_lines(user_home / ".codex/sessions/old.jsonl", [{"record_type": "state"}])
    warnings = rowen("harvest").err
    assert f"{unknown} gave no event" in warnings and f"{foreign} gave no event" in warnings
    assert f"{foreign} gave no event" in rowen("harvest", foreign.parent).err
    assert query("SELECT count(*) FROM open") == [(1,)]
    transcript.entry("user", "Add tax.", parentUuid=parent)
    write_lines(unknown, [{"record_type": "state"}] * 2)
    assert "gave no event" not in rowen("harvest").err
    assert query("SELECT count(*) FROM open") == [(0,)]
    assert query("SELECT text FROM typed_turns ORDER BY position") == [("Start.",), ("Add tax.",)]


def test_a_session_that_was_opened_and_left_is_rightly_empty(transcript):
    assert piece_of(transcript.prompt("<command-name>/exit</command-name>").path).may_be_empty


@pytest.mark.parametrize("is_sent_apart", [False, True])
def test_a_report_is_read_without_its_preface(transcript, is_sent_apart):
    work = {"toolUseResult": {"agentId": "a", "totalToolUseCount": 40}}
    report = f"{PREFACE}  I could not find it.\n"
    if is_sent_apart:
        transcript.call("Agent", {}, "The report was delivered to you as a message.", **work)
        transcript.entry("user", f'<agent-message from="a">\n{report}</agent-message>', isMeta=True)
    else:
        transcript.call("Agent", {}, f"{report}agentId: a", **work)
    assert [one.quote for one in detected(transcript, "subagent-grind")] == ["I could not find it."]


def test_codex_exec_is_a_script(tmp_path):
    [event] = events_of(Rollout(source="exec").prompt(RULE).save(tmp_path))
    assert (event.kind, event.form) == ("notice", "script")


@pytest.mark.parametrize("heading", ["## My request:", "## My request for Codex:"])
def test_codex_attachments_are_left_out(tmp_path, heading):
    rollout = Rollout().prompt(f"# Files mentioned by the user:\n{RULE}\n{heading}\nFix it.")
    assert taught(rollout.save(tmp_path)) == ["Fix it."]


def test_a_request_heading_in_a_commands_output_is_no_request(tmp_path):
    output = f"<user_shell_command>cat log\n## My request:\n{RULE}\n</user_shell_command>"
    assert taught(Rollout().prompt(output).prompt("Fix it.").save(tmp_path)) == ["Fix it."]


def test_codex_imports_and_rollbacks_teach_nothing(tmp_path):
    rollout = Rollout().add("event_msg", type="task_started", turn_id="external-import-turn-1")
    rollout.prompt(RULE).turn(2).prompt("Tabs.").add(
        "event_msg", type="thread_rolled_back", num_turns=1
    )
    assert taught(rollout.turn(3).prompt("Spaces.").save(tmp_path)) == ["Spaces."]


@pytest.mark.parametrize("prompts", [[""], ["Go.", "Go."], ["", "Go.", ""]])
def test_a_codex_rollback_counts_wordless_and_retried_prompts(tmp_path, prompts):
    rollout = Rollout().prompt(RULE).reply("Yes.")
    for text in prompts:
        rollout.prompt(text).item(type="UserMessage", content=[{"text": text}])
    rollout.add("event_msg", type="thread_rolled_back", num_turns=len(prompts))
    assert taught(rollout.save(tmp_path)) == [RULE]
    rollout.add("event_msg", type="thread_rolled_back", num_turns=1)
    assert taught(rollout.save(tmp_path)) == []


@pytest.mark.parametrize(
    ("text", "fields", "typed"),
    [
        (RULE, {}, [RULE]),
        ("Tool loaded.", {}, []),
        ("[Request interrupted by user for tool use]", {}, []),
        (f"<system-reminder>{RULE}</system-reminder>", {}, []),
        (RULE, {"isMeta": True}, []),
        (RULE, {"entrypoint": "sdk-py"}, []),
        (RULE, {"isSidechain": True, "agentId": "fork"}, []),
    ],
)
def test_only_a_persons_words_beside_a_result_are_a_prompt(tmp_path, text, fields, typed):
    entry = said("user", text, **fields)
    entry["message"]["content"].insert(0, {"type": "tool_result", "content": "ok"})
    path = saved(tmp_path / "s.jsonl", said("assistant", "Running it."), entry)
    assert texts(events_of(path), "prompt") == typed


@pytest.mark.parametrize("is_fork", [False, True])
def test_a_migrated_subagent_keeps_its_own_events(tmp_path, is_fork):
    parent = Rollout().turn(2).prompt("Build.").shell("make")
    child = spawned_by(parent, 5, subagent_history_start_ordinal=999)
    child = (
        child.replay(parent).turn(6)
        if is_fork
        else child.add("event_msg", type="task_started", turn_id="rollout-1")
    )
    assert texts(events_of(child.shell("ls").save(tmp_path)), "tool_call") == ["ls"]


def test_a_script_with_no_item_records_reads_the_same_in_both_history_modes(tmp_path):
    def read(mode):
        rollout = Rollout(history_mode=mode).call("exec", SCRIPT, FAILED_IN_SCRIPT)
        return [(e.event_id, e.kind, e.action, e.text) for e in events_of(rollout.save(tmp_path))]

    assert read("paginated") == read("legacy")


def test_geminis_compression_is_a_compaction_and_repeats_no_turn(tmp_path):
    chat = Chat().message("user", "Add tax.").message("gemini", "Added.")
    chat.message("user", f"I ran the following shell command:\nls\n{RULE}")
    summary = f"<state_snapshot>{RULE}</state_snapshot>"
    kept = [f"<scratchpad>Hm.</scratchpad>{summary}", "Add tax."]
    history = [{"id": f"n{at}", "type": "user", "content": text} for at, text in enumerate(kept)]
    chat.records.append({"$set": {"messages": history}})
    prompt, _, compaction = events_of(chat.save_lines(tmp_path))
    assert (compaction.text, compaction.details.preserved) == (summary, [prompt.entry_id])


def test_geminis_hooks_and_rewound_turns_teach_nothing(tmp_path):
    chat = Chat().message("user", "Add tax.").message("gemini", "Added.")
    chat.message("user", RULE, timestamp="2026-03-02T10:00:01.200Z")
    chat.message("warning", "Agent execution blocked: Test it.").message("user", "Test it.")
    chat.message("user", "Tabs.", id="last").records.append({"$rewindTo": "last"})
    assert taught(chat.save_lines(tmp_path)) == ["Add tax."]


def test_geminis_hook_context_hides_no_exit_code(tmp_path):
    chat = Chat().shell("make", "Output: No\nExit Code: 2\n\n<hook_context>Hint</hook_context>")
    assert texts(events_of(chat.save_lines(tmp_path)), "tool_error") == ["Exit code 2\nNo"]


def test_a_readers_version_rests_on_what_it_reads_with():
    names = {path.name for path in reading_sources(Path(claude.__file__))}
    assert names >= {"text.py", "queue.py", "authors.py", "jsonl.py", "signs.py", "questions.py"}
    assert not names & {"hook.py", "settings.py"}
