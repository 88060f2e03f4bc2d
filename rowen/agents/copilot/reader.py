"""Reading Copilot CLI's sessions, in which the subagents' events stand among the rest."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
from msgspec import field
from msgspec.structs import replace

from rowen.agents.authors import own_words
from rowen.agents.calls import (
    Call,
    describe_call,
    forget_oldest,
    nested,
    note_call,
    shell_failure,
    text_of,
)
from rowen.agents.copilot.records import ACTIONS, FETCHERS, Data, Record
from rowen.agents.folders import copilot_folders
from rowen.agents.ids import digest, is_unique
from rowen.agents.signs import without_own_text
from rowen.agents.source import Memory, Source
from rowen.agents.turns import Turns
from rowen.clock import believable
from rowen.guards.calls import calls_of
from rowen.privacy.secrets import redact
from rowen.projects.remotes import remote_name
from rowen.schemas.events import Detail, Event, Form, Kind, as_detail

AGENT = "copilot"
DECODER = msgspec.json.Decoder(Record)
USUAL_PATH = re.compile(r"[/\\]session-state[/\\][0-9a-f-]{36}(?:[/\\]events)?\.jsonl\Z")
ENVELOPE = re.compile(rb'"type":\s*"(?:session\.(?:start|resume)|user\.message)",\s*"data":')
HOOK_CONTEXT = re.compile(r'\n\n(?:Tool "[^"\n]*" \w+\. )?Additional guidance from \w+ hooks:')
EXIT = re.compile(r"<(?:shellId: \S+ )?(?:completed|exited) with exit code (-?\d+)>")
IN_BACKGROUND = re.compile(r"(?:<.*shellId|Agent started in background with agent_id): ([\w-]+)")
FETCHED_REPORT = re.compile(r"Agent [^\n]*status: (?:idle|completed)\b.*\s+(?:\[Turn \d+\]\n)?")
TYPED_ANSWER = "User responded:"
HEADLESS = re.compile(r".{0,200}You are running in non-interactive mode")
UNDER_WAY = ("system.message", "assistant.", "abort", "session.error", "session.shutdown")
REJECTED = "The user rejected this tool call."


class State(Memory):
    cwd: str = ""
    branch: str = ""
    open_calls: list[Call] = field(default_factory=list)
    background_calls: dict[str, Call] = field(default_factory=dict)
    """By the name under which their outcome is fetched."""
    efforts: dict[str, Detail] = field(default_factory=dict)
    """By the event id of its dispatch: the work behind a subagent's report."""
    sent_back_with: str = ""
    """A digest of a stop hook's reason, which comes next as if the person had typed it."""
    turns: Turns = field(default_factory=Turns)
    is_scripted: bool = False
    is_starting: bool = False
    """Whether this run's system prompt, which says if it is headless, may be still to come."""
    held: Event | None = None
    """The run's first prompt, until then."""


folders = copilot_folders


def claims(path: str) -> bool:
    return bool(USUAL_PATH.search(path))


def recognises(path: str, head: bytes) -> bool:
    return b'"copilotVersion":' in head or bool(ENVELOPE.search(head))


def is_subagent(path: str) -> bool:
    return False


def read(source: Source) -> Iterator[Event]:
    return source.events(DECODER, Parser(source).parse)


class Parser:
    def __init__(self, source: Source) -> None:
        self.state, path = source.state(State), source.path
        name = path.parent.name if path.stem == "events" else path.stem
        self.state.session_id = self.state.session_id or name
        self.record, self.offset = Record(), 0
        self.subagent_id: str | None = None
        self.handlers: dict[str, Callable[[Data], Iterable[Event] | None]] = {
            "session.start": self.start,
            "session.resume": self.resume,
            "session.context_changed": lambda data: self.move(msgspec.structs.asdict(data)),
            "session.compaction_complete": self.compaction,
            "user.message": self.user,
            "assistant.message": self.assistant,
            "tool.execution_start": self.call,
            "tool.execution_complete": self.result,
            "permission.completed": self.permission,
            "subagent.completed": self.note_effort,
            "hook.end": self.note_hook,
            "abort": self.abort,
        }

    def parse(self, record: Record, offset: int) -> Iterator[Event]:
        state = self.state
        state.moment = believable(record.timestamp) or state.moment
        self.record, self.offset = record, offset
        self.subagent_id = record.agent_id or record.data.parent_tool_call_id
        if record.type == "system.message" and not self.subagent_id:
            state.is_scripted = bool(HEADLESS.match(text_of(record.data.content)))
        if record.type.startswith(UNDER_WAY) or (state.held and record.type == "user.message"):
            held, state.held, state.is_starting = state.held, None, False
            yield from self.turn(held) if held else ()
        if handler := self.handlers.get(record.type):
            yield from handler(record.data) or ()

    def event(self, kind: Kind, text: str, block: int = 0, **more: Any) -> Event:
        state, record = self.state, self.record
        entry_id = record.id if is_unique(record.id) else digest(state.moment, record.type, text)
        return Event(
            entry_id, block, state.session_id, kind, state.moment, text, self.offset,
            self.subagent_id, **more,
        )  # fmt: skip

    def start(self, data: Data) -> None:
        self.state.session_id = text_of(data.session_id) or self.state.session_id
        self.state.may_be_empty = True
        host, name = (
            text_of(nested(data.context, key)) for key in ("repositoryHost", "repository")
        )
        # For Azure DevOps, Copilot's name for a repository is not the one in its address.
        if host and name and nested(data.context, "hostType") == "github":
            self.state.remote = remote_name(f"https://{host}/{name}")
        self.resume(data)

    def resume(self, data: Data) -> None:
        self.state.is_starting = True
        self.move(data.context)

    def move(self, context: object) -> None:
        state = self.state
        if not self.subagent_id and (cwd := text_of(nested(context, "cwd"))):
            state.cwd, state.branch = cwd, text_of(nested(context, "branch"))
            state.directory = state.directory or cwd

    def note_hook(self, data: Data) -> None:
        if data.hook_type == "agentStop" and (reason := text_of(nested(data.output, "reason"))):
            self.state.sent_back_with = digest(reason.strip())

    def user(self, data: Data) -> Iterator[Event]:
        if self.subagent_id or data.source not in (None, "user") or data.is_autopilot_continuation:
            return
        text = text_of(data.content).strip()
        if digest(text) != self.state.sent_back_with:
            self.state.was_stopped = False
            yield from self.typed(text, None if data.delivery in (None, "idle") else "queued")
        elif reason := own_words(text):
            yield self.event("notice", reason, form="message")

    def typed(self, text: str, form: Form | None, block: int = 0, **more: Any) -> Iterator[Event]:
        if words := own_words(text):
            prompt = self.event("prompt", words, block, form=form, **more)
            if self.state.is_starting:
                self.state.held = replace(prompt, text=redact(words))
            else:
                yield from self.turn(prompt)

    def turn(self, prompt: Event) -> Iterable[Event]:
        if self.state.is_scripted:
            return [replace(prompt, kind="notice", form="script")]
        return self.state.turns.add(prompt)

    def assistant(self, data: Data) -> Iterator[Event]:
        self.state.was_stopped, self.state.turns.is_answered = False, True
        if thinking := (data.reasoning_text or "").strip():
            yield self.event("thinking", thinking)
        if reply := text_of(data.content).strip():
            yield self.event("reply", reply, 1)

    def call(self, data: Data) -> Iterator[Event]:
        state, tool, own_id = self.state, data.tool_name or "", data.tool_call_id or ""
        action = ACTIONS.get(tool)
        if tool == "str_replace_editor" and nested(data.arguments, "command") == "view":
            action = "read"
        text = describe_call(action, data.arguments)
        if tool == "apply_patch":
            text = " ".join(one.subject for one in calls_of(tool, data.arguments)[:-1])
        event = self.event("tool_call", text, tool=tool, action=action)
        fetched = state.background_calls.get(
            text_of(nested(data.arguments, FETCHERS.get(tool, "")))
        )
        state.open_calls.append(
            replace(fetched, own_id=own_id) if fetched else Call.of(own_id, event)
        )
        forget_oldest(state.open_calls)
        yield note_call(event, data.arguments, state.cwd, state.branch)

    def answered_call(self, data: Data) -> Call | None:
        """None for a call that was rejected, and for the person's own `!` command."""
        calls = self.state.open_calls
        call = next((one for one in reversed(calls) if one.own_id == data.tool_call_id), None)
        if call:
            calls.remove(call)
        return call

    def permission(self, data: Data) -> Iterator[Event]:
        is_person = data.decision_source in (None, "human_response")
        if is_person and nested(data.result, "kind") == "denied-interactively-by-user":
            about = (self.answered_call(data) or Call()).about()
            self.state.was_stopped = True
            yield self.event("rejection", REJECTED, **about)
            yield from self.typed(text_of(nested(data.result, "feedback")), "feedback", 1, **about)

    def abort(self, data: Data) -> Iterator[Event]:
        is_person = text_of(data.reason).startswith("user")
        if is_person and not (self.state.was_stopped or self.subagent_id):
            self.state.was_stopped = True
            yield self.event("interruption", "The user stopped the turn.")

    def result(self, data: Data) -> Iterator[Event]:
        if not (call := self.answered_call(data)):
            return
        has_failed = data.success is False
        content = nested(data.error, "message") if has_failed else nested(data.result, "content")
        text = HOOK_CONTEXT.split(text_of(content), maxsplit=1)[0].strip()
        if has_failed and nested(data.error, "code") == "rejected":
            self.state.was_stopped = True
            yield self.event("rejection", REJECTED, **call.about())
        elif has_failed:
            yield from self.outcome(call, text, has_failed)
        elif call.action == "shell":
            yield from self.shell_result(call, text)
        elif call.action == "delegate":
            yield from self.report(call, text)
        elif call.action == "ask" and text.startswith(TYPED_ANSWER):
            yield from self.typed(text.removeprefix(TYPED_ANSWER), "answer", **call.about())
        else:
            yield from self.outcome(call, text, has_failed)

    def outcome(self, call: Call, text: str, has_failed: bool) -> Iterator[Event]:
        if evidence := call.evidence(text, has_failed):
            kind, text, form = evidence
            yield self.event(kind, text, form=form, **call.about())

    def shell_result(self, call: Call, text: str) -> Iterator[Event]:
        """To Copilot, a command that ran is a success, whatever its exit code."""
        output, _, status = text.rpartition("\n")
        if (exited := EXIT.fullmatch(status)) and exited[1] != "0":
            return self.outcome(call, shell_failure(exited[1], output), has_failed=True)
        if not exited:
            self.note_background(call, status)
        return self.outcome(call, text, has_failed=False)

    def note_background(self, call: Call, status: str) -> bool:
        if named := IN_BACKGROUND.match(status):
            self.state.background_calls[named[1]] = call
            forget_oldest(self.state.background_calls)
        return bool(named)

    def note_effort(self, data: Data) -> None:
        state = self.state
        for call in (*state.open_calls, *state.background_calls.values()):
            if call.own_id == data.tool_call_id:
                subagent_id = self.subagent_id or data.tool_call_id
                work = Detail([], subagent_id, data.total_tool_calls, data.total_tokens)
                state.efforts[call.event_id] = work
                forget_oldest(state.efforts)

    def report(self, call: Call, text: str) -> Iterator[Event]:
        """A subagent that has not completed since its last report has none to give."""
        if self.note_background(call, text):
            return
        if work := self.state.efforts.pop(call.event_id, None):
            text = text[header.end() :] if (header := FETCHED_REPORT.match(text)) else text
            about = {"detail": as_detail(work), **call.about()}
            yield self.event("tool_result", without_own_text(text), form="report", **about)

    def compaction(self, data: Data) -> Iterator[Event]:
        if data.success:
            boundary = f"{self.state.session_id}:{self.offset}"
            yield self.event("compaction", data.summary_content or "", compact_event_id=boundary)
