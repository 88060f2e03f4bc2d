"""Guards and hints: what is said at a call, after an error and at a stop."""

import json
import time

from rowen.agents.message import Answer, Message
from rowen.feed.folders import Folder
from rowen.feed.state import SessionState, log_record
from rowen.feed.team import still_agreed
from rowen.feed.text import advice_line
from rowen.guards import check
from rowen.guards.acts import LivePlace, acts_of
from rowen.guards.calls import Call, calls_of
from rowen.guards.screen import screened
from rowen.home import Home

TYPE_CHECKING = False  # A hook has no time to import `typing`.
if TYPE_CHECKING:
    from typing import Any

RETRY_NOTE = " If that is done, or does not apply here, make the same call again and it will run."


class Moment:
    """Anything that is said only once is remembered first, and is not said if that fails."""

    def __init__(self, home: Home, message: Message, folder: Folder) -> None:
        self.home = home
        self.message = message
        self.folder = folder
        self.state = SessionState(home, message.session_id)
        self.calls = calls_of(message.tool_name, message.tool_input)

    def before_call(self) -> Answer | None:
        firings = self.follow(self.calls)
        if not firings:
            return None
        text = self._announce(firings, "call")
        if firings[0].action == "block":
            return self.message.denied(text)
        if self.message.hears_before_call:
            return self.message.with_context(text)
        self.state.add("unsaid", [text])
        return None

    def after_call(self) -> Answer | None:
        if not self.message.hears_after_call:
            return None
        hint = self._hint()
        text = "\n".join([*self.state.take("unsaid"), *filter(None, [hint])])
        return self.message.with_context(text) if text else None

    def at_stop(self) -> Answer | None:
        marks = check.State(self.state.read("marks"))
        # To send back an agent that went on because of a stop hook could be a loop. Gemini no
        # longer says that it did once it has called a tool, so Rowen keeps a note of its own.
        was_sent_back = self.state.take("sent-back")
        is_continuation = bool(was_sent_back or self.message.fields.get("stop_hook_active"))
        guards = self._agreed(self._guards())
        firings = check.at_stop(guards, self.message.last_words(), marks, is_continuation)
        if not (
            self.state.add("marks", marks.new) and firings and self.state.add("sent-back", [1])
        ):
            return None
        return self.message.sent_back(self._announce(firings, "stop"))

    def follow(self, calls: list[Call]) -> list[check.Firing]:
        """Have the guards take note of some calls. Returns what they say to them."""
        guards = self._agreed(screened(self._guards(), calls, self.message.cwd))
        if not guards:
            return []
        place = LivePlace(self.message.cwd, self.message.first_directory)
        acts = [act for call in calls for act in acts_of(call, place)]
        marks = check.State(self.state.read("marks"))
        firings = check.at_call(guards, acts, marks)
        return firings if self.state.add("marks", marks.new) else []

    def _guards(self) -> "list[dict[str, Any]]":
        return exported_guards(self.home, self.folder.project)

    def _agreed(self, guards: "list[dict[str, Any]]") -> "list[dict[str, Any]]":
        return still_agreed(guards, self.message.first_directory)

    def _hint(self) -> str | None:
        from rowen.feed.hints import hint_for

        output = self.message.failure()
        if not (output and self.calls) or self.folder.holds_out(self.message.session_id):
            return None
        subject, directory = self.calls[0].subject, self.message.first_directory
        hint = hint_for(self.home, self.folder.project, subject, output, directory)
        if not hint:
            return None
        finding_id, text = hint
        if finding_id in self.state.read("hints") or not self.state.add("hints", [finding_id]):
            return None
        self._log(None, finding_id, "hint", "error")
        return f"[rowen hint] {text}"

    def _announce(self, firings: list[check.Firing], moment: str) -> str:
        """Log the firings, and word them."""
        findings = {guard["id"]: guard.get("finding_id") for guard in self._guards()}
        for firing in firings:
            self._log(firing.guard_id, findings.get(firing.guard_id), firing.action, moment)
        lines = (f"[rowen guard {one.guard_id}] {advice_line(one.say)}" for one in firings)
        return "\n".join(lines) + (RETRY_NOTE if all(one.may_retry for one in firings) else "")

    def _log(self, guard_id: str | None, finding_id: str | None, action: str, moment: str) -> None:
        record = {
            "session_id": self.message.session_id,
            "at": time.time(),
            "agent": self.message.agent,
            "project": self.folder.project,
            "guard_id": guard_id,
            "finding_id": finding_id,
            "action": action,
            "moment": moment,
        }
        if self.message.session_id:
            log_record(self.home.firings, record)


def exported_guards(home: Home, project: str) -> "list[dict[str, Any]]":
    """The guards that are on. A project's own replaces one of its id that holds everywhere."""
    exported = json.loads(home.guards.read_bytes()) if home.guards.exists() else {}
    both = (*exported.get("*", []), *exported.get(project, []))
    return list({guard["id"]: guard for guard in both}.values())
