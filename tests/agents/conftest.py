import pytest

from tests.support.copilot import busy_copilot
from tests.support.other_agents import Chat, Rollout
from tests.support.pi import busy_pi
from tests.support.transcripts import Transcript


@pytest.fixture
def transcript(tmp_path):
    return Transcript(tmp_path)


def busy_claude(folder):
    queue_row = {"uuid": None, "operation": "enqueue"}
    transcript = (
        Transcript(folder)
        .prompt("Ship the café menu MARK today.")
        .missing_program("npm", is_fixed=False)
        .entry("queue-operation", **queue_row)
        .rejection("git push", "Not before the review.")
        .prompt("[Request interrupted by user for tool use]")
        .call(
            "Agent", {"prompt": "Audit"}, toolUseResult={"status": "async_launched", "agentId": "a"}
        )
        .entry("user", "Count the pages.", isSidechain=True, parentUuid=None)
        .entry("assistant", "Twelve.", isSidechain=True)
        .compaction("Summary: the menu is being shipped.")
        .prompt("<task-notification><task-id>a</task-id><result>Fine</result></task-notification>")
        .reply("Done.")
    )
    typed = b'"operation": "enqueue", "content": "Mind the prices."}\n'
    removed = b'{"type": "queue-operation", "operation": "remove"}\n'
    data = transcript.path.read_bytes().replace(b'"operation": "enqueue"}\n', typed + removed)
    transcript.path.write_bytes(data)
    return transcript.path


def busy_codex(folder):
    running = "Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n"
    return (
        Rollout()
        .turn(2)
        .prompt("Ship the café menu MARK today.")
        .reply("On it.")
        .call("exec_command", {"cmd": "make"}, running)
        .call("write_stdin", {"session_id": 7}, "Exit code: 2\nOutput:\nNo rule")
        .call("exec_command", {"cmd": "git push"}, "exec command rejected by user")
        .add("event_msg", type="turn_aborted", reason="interrupted")
        .add("compacted", message="", replacement_history=[{"content": "Go on."}])
        .prompt("Go on.")
        .save(folder)
    )


def busy_gemini(folder):
    return (
        Chat()
        .message("user", [{"text": "Ship the café menu MARK today."}])
        .message("gemini", "Testing.", id="same")
        .message("gemini", "Testing.", id="same", toolCalls=[{"name": "glob", "status": "error"}])
        .shell("make", "Output: No rule\nExit Code: 2")
        .call("replace", {"file_path": "menu.md"}, "cancelled", error="[Operation Cancelled]")
        .message("info", "Request cancelled.")
        .message("user", "Go on.")
        .save_lines(folder)
    )


@pytest.fixture(params=[busy_claude, busy_codex, busy_gemini, busy_copilot, busy_pi])
def busy_path(request, tmp_path):
    """A transcript of each agent, with the things that make a reader remember earlier lines."""
    return request.param(tmp_path)
