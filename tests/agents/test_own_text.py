"""What Rowen's hooks say to an agent is never taken for evidence."""

import pytest

from rowen.agents.calls import NOT_RUN
from tests.support.lineages import detected
from tests.support.other_agents import Chat, Rollout
from tests.support.reading import events_of, texts
from tests.support.transcripts import Transcript

BRIEFING = "[rowen briefing] Lessons from earlier sessions:\n- Never tell the user anything false."
DENIAL = "[rowen no-yarn] No, always use pnpm. yarn: command not found"
HINT = "[rowen 75d8b7355c] Run `python3` instead of `python`."
REMINDER = "[rowen tests] No, you forgot the tests again. Always run them."
ERROR = "bash: python: command not found"


def claude(folder):
    transcript = Transcript(folder).prompt("Add a cart.")
    transcript.entry("attachment", attachment={"type": "hook_additional_context", "content": HINT})
    transcript.shell("yarn", f"PreToolUse:Bash hook error: {DENIAL}", True)
    hint = f"<system-reminder>hook additional context: {HINT}</system-reminder>"
    transcript.shell("python a.py", f"Exit code 127\n{ERROR}\n{hint}", True)
    transcript.shell("ls", f"a.py\n{BRIEFING}").reply("Done.")
    transcript.entry("user", f"Stop hook feedback:\n{REMINDER}", isMeta=True)
    return transcript.path


def codex(folder):
    rollout = Rollout().message("developer", BRIEFING).prompt("Add a cart.")
    rollout.call("exec_command", {"cmd": "yarn"}, f"Command blocked by PreToolUse hook: {DENIAL}")
    rollout.shell("python a.py", ERROR, 127).message("developer", HINT).reply("Done.")
    return rollout.prompt(f'<hook_prompt hook_run_id="stop:0">{REMINDER}</hook_prompt>').save(
        folder
    )


def codex_script(folder):
    denied = f"Script error:\nError: Command blocked by PreToolUse hook: {DENIAL}"
    rollout = Rollout().prompt("Add a cart.")
    rollout.call("exec", 'tools.exec_command({cmd:"yarn"})', f"Script failed\nOutput:\n{denied}")
    return rollout.shell("python a.py", ERROR, 127).save(folder)


def gemini(folder):
    chat = Chat().message("user", f"<hook_context>{BRIEFING}</hook_context>\n\nAdd a cart.")
    denied = f"Tool execution blocked: {DENIAL}"
    chat.call("run_shell_command", {"command": "yarn"}, "error", error=denied)
    hinted = f"Output: {ERROR}\nExit Code: 127\n\n<hook_context>{HINT}</hook_context>"
    chat.shell("python a.py", hinted)
    chat.call("invoke_agent", {"prompt": f"Review it.\n\n{BRIEFING}"}, output="Fine.")
    return chat.message("gemini", "Done.").message("user", REMINDER).save_lines(folder)


@pytest.mark.parametrize("session", [claude, codex, codex_script, gemini])
def test_no_event_holds_rowens_text(tmp_path, session):
    events = events_of(session(tmp_path))
    assert texts(events, "prompt") == ["Add a cart."]
    errors = [(event.form, event.text) for event in events if event.kind == "tool_error"]
    assert errors == [("collateral", NOT_RUN), (None, f"Exit code 127\n{ERROR}")]
    assert not [one.text for one in events if "rowen" in one.text or "the user" in one.text]


def test_a_denied_call_is_neither_friction_nor_a_sign_that_it_works(tmp_path):
    transcript = Transcript(tmp_path).shell("python a.py", f"Exit code 127\n{ERROR}", True)
    transcript.shell("python3 a.py")
    for _ in range(3):
        transcript.shell("python b.py", f"PreToolUse:Bash hook error: {DENIAL}", True)
    [candidate] = detected(transcript.reply("Done."), "friction")
    assert candidate.wording.instructive
