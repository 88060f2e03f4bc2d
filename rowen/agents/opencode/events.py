"""The events of one OpenCode session.

A fork gives its copies new ids and an upgrade drops the ids of parts, but both keep each message's
time. So an entry's id is made of that time and its content.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from rowen.agents.authors import own_words
from rowen.agents.calls import NOT_RUN, Call, describe_call, nested, note_call, text_of
from rowen.agents.ids import digest
from rowen.agents.opencode import tools
from rowen.agents.opencode.records import Message, Part, Session, ToolState
from rowen.agents.turns import Turns
from rowen.schemas.events import Detail, Event, Kind, as_detail

EPOCH = datetime(1970, 1, 1)
LATEST_MS = 1 << 42
UPGRADE_NOTE = re.compile(r"^\[Attachment unavailable after migration: .*\]$", re.MULTILINE)
# `opencode run` puts quotes around an argument that has spaces, and 1.x forbids it to plan.
QUOTED_ARGUMENT = re.compile(r'"(?=[^ ]* )((?:[^"\\]|\\"?+)*+)"(?:\n|\Z)')
HEADLESS_RULE = {"permission": "plan_exit", "pattern": "*", "action": "deny"}
# A slash command is saved as its whole template, unmarked. Nobody types a title and sections.
TEMPLATE = re.compile(
    r"#{1,2} \S.*?\n#{2,3} \S"
    r"|Create or update `AGENTS\.md` for this repository",
    re.DOTALL,
)


class Parser:
    """Give it each message of a session, in order."""

    def __init__(self, session: Session) -> None:
        self.session_id = session.parent_id or session.id
        self.subagent_id = session.id if session.parent_id else None
        self.directory = session.directory or session.location.directory
        self.turns = Turns()
        rules = session.permission
        self.is_headless = isinstance(rules, list) and HEADLESS_RULE in rules
        self.has_begun = False
        self.was_stopped = False
        self.created_ms = 0
        self.moment = EPOCH

    def events_of(self, message: Message, is_over: bool) -> Iterator[Event]:
        """Only what will not change again. `is_over` says that the message will not grow."""
        self.created_ms = message.time.created
        self.go_to(self.created_ms)
        if message.type == "user" and not self.subagent_id:
            yield from self.user(UPGRADE_NOTE.sub("", message.text).strip())
        elif message.type == "assistant":
            yield from self.answer(message, is_over)
        elif message.type == "compaction" and message.status == "completed":
            yield self.compaction(text_of(message.summary).strip())

    def go_to(self, time_ms: int) -> None:
        if 0 < time_ms < LATEST_MS:
            self.moment = EPOCH + timedelta(milliseconds=time_ms)

    def entry(self, *content: object) -> str:
        return digest("opencode", self.created_ms or self.session_id, *content)

    def event(self, entry_id: str, kind: Kind, text: str, block: int = 0, **more: Any) -> Event:
        return Event(
            entry_id, block, self.session_id, kind, self.moment, text, 0, self.subagent_id, **more
        )

    def user(self, text: str) -> Iterator[Event]:
        if not (words := own_words(text)):
            return
        entry_id, quoted = self.entry("user", words), QUOTED_ARGUMENT.match(text)
        # A person may take over a session that a script began.
        self.is_headless = bool(quoted) or (self.is_headless and not self.has_begun)
        self.has_begun, self.was_stopped = True, False
        if self.is_headless:
            yield self.event(entry_id, "notice", words, form="script")
        elif TEMPLATE.match(words):
            yield self.event(entry_id, "notice", words, form="message")
        else:
            yield from self.turns.add(self.event(entry_id, "prompt", words))

    def compaction(self, summary: str) -> Event:
        # An upgrade changes its time.
        entry_id = digest("opencode", "compaction", summary or self.created_ms)
        boundary = f"{self.session_id}:{self.created_ms}"
        return self.event(entry_id, "compaction", summary, compact_event_id=boundary)

    def answer(self, message: Message, is_over: bool) -> Iterator[Event]:
        self.was_stopped = False
        calls_left = calls = sum(part.type == "tool" for part in message.content)
        for part in message.content:
            if part.type == "tool":
                self.turns.is_answered = True
                if not part.is_running:
                    yield from self.tool_call(part, calls - calls_left)
                calls_left -= 1
            elif part.type in ("text", "reasoning") and (is_over or calls_left):
                kind: Kind = "reply" if part.type == "text" else "thinking"
                if text := part.text.strip():
                    self.turns.is_answered = True
                    yield self.event(self.entry(kind, text), kind, text)
        error = nested(message.error, "name") or nested(message.error, "type")
        is_watched = not (self.is_headless or self.subagent_id)
        if error in ("MessageAbortedError", "aborted") and is_watched and not self.was_stopped:
            self.go_to(message.time.completed)
            yield self.event(self.entry("interruption"), "interruption", "Interrupted")

    def tool_call(self, part: Part, number: int) -> Iterator[Event]:
        name, state = part.tool or part.name, part.state
        tool = tools.FORMER_NAMES.get(name, name)
        action, arguments = tools.ACTIONS.get(tool), tools.common_arguments(tool, state.input)
        text = describe_call(action, arguments)
        self.go_to(state.time.start or part.time.created)
        entry_id = self.entry("call", number, tool, text)
        event = self.event(entry_id, "tool_call", text, tool=tool, action=action)
        yield note_call(event, arguments, self.directory)
        self.go_to(state.time.end or part.time.completed)
        yield from self.outcome(entry_id, Call.of("", event), state)

    def outcome(self, entry_id: str, call: Call, state: ToolState) -> Iterator[Event]:
        output, has_failed = tools.outcome_of(call.tool, state)
        about = call.about()
        reason = tools.rejection_in(state, output) if has_failed else None
        if reason is not None and not self.is_headless:
            self.was_stopped = True
            yield self.event(entry_id, "rejection", "The user rejected this call.", 1, **about)
            if words := own_words(reason):
                yield self.event(entry_id, "prompt", words, 2, form="feedback", **about)
        elif reason is not None or (has_failed and output.startswith(tools.INTERRUPTED)):
            yield self.event(entry_id, "tool_error", NOT_RUN, 1, form="collateral", **about)
        elif call.action == "ask" and not has_failed:
            if words := own_words(tools.typed_answers(state)):
                yield self.event(entry_id, "prompt", words, 2, form="answer", **about)
        elif call.action == "delegate" and not has_failed:
            child = nested(state.metadata, "sessionId") or nested(state.metadata, "sessionID")
            about |= {"form": "report", "detail": as_detail(Detail(subagent_id=text_of(child)))}
            # One that runs in the background has only been started.
            if nested(state.metadata, "status") != "running":
                yield self.event(entry_id, "tool_result", tools.report_in(output), 1, **about)
        elif evidence := call.evidence(output, has_failed):
            kind, text, form = evidence
            yield self.event(entry_id, kind, text, 1, form=form, **about)

    def rewind(self, entry_ids: list[str]) -> Event:
        detail = as_detail(Detail(taken_back=entry_ids))
        return self.event(digest("rewind", *entry_ids), "notice", "", form="rewind", detail=detail)


def events_by_message(parser: Parser, messages: list[Message]) -> list[tuple[list[Event], bool]]:
    """Each message's events, and whether it will give no more."""
    answers = (at for at, message in enumerate(messages) if message.type == "assistant")
    last_answer, found = max(answers, default=0), []
    for at, message in enumerate(messages):
        # After a crash, a message stays unfinished for good.
        is_over = message.is_finished or at < last_answer
        is_open = any(part.is_running for part in message.content)
        # A prompt's parts are written after its row.
        is_open |= message.type == "user" and at == len(messages) - 1
        found.append((list(parser.events_of(message, is_over)), is_over and not is_open))
    return found
