"""Writing the sample's sessions as Claude Code would have."""

import json
import uuid
from datetime import datetime, timedelta
from pathlib import Path

from rowen.demo.sample import Session, Step

ENTRY_INTERVAL = timedelta(seconds=40)
REFUSAL = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected. "
    "To tell you how to proceed, the user said:\n"
)


def _stable_id(seed: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, seed))


class Transcript:
    """One file: a session's own or, with `agent_id`, one of its subagents'."""

    def __init__(self, root: Path, session: Session, start: datetime, agent_id: str = "") -> None:
        self.root = root
        self.session = session
        self.session_id = _stable_id(session.request)
        self.agent_id = agent_id
        self.moment = start
        self.entry_ids: list[str] = []
        self._lines: list[str] = []

    def play(self, step: Step) -> None:
        if step.user:
            self._message("user", step.user)
        elif step.agent:
            self._message("assistant", [{"type": "text", "text": step.agent}])
        elif step.summary:
            self._entry("system", subtype="compact_boundary", compactMetadata={"trigger": "auto"})
            self._message("user", step.summary, isCompactSummary=True)
        elif step.delegate:
            self._delegate(step)
        else:
            path = f"{self.session.directory}/{step.read or step.edit}"
            tool = "Bash" if step.run else "Read" if step.read else "Edit"
            call_id = self._call(tool, {"command": step.run} if step.run else {"file_path": path})
            failure = REFUSAL + step.refused if step.refused else step.error
            self._result(call_id, failure or "ok", is_error=bool(failure))

    def save(self) -> None:
        folder = self.root / "projects" / self.session.directory.replace("/", "-")
        path = folder / f"{self.session_id}.jsonl"
        if self.agent_id:
            path = folder / self.session_id / "subagents" / f"agent-{self.agent_id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        # `{file}` is filled in here, so that scenes can be shared between sessions.
        path.write_bytes("".join(self._lines).replace("{file}", self.session.file).encode())

    def _delegate(self, step: Step) -> None:
        call_id = self._call("Task", {"subagent_type": "Explore", "prompt": step.delegate})
        subagent = Transcript(self.root, self.session, self.moment, _stable_id(call_id)[:8])
        subagent.play(Step(user=step.delegate))
        for number in range(step.calls):
            subagent.play(Step(run=f"git show HEAD~{number} -- {{file}}"))
        subagent.play(Step(agent=step.report))
        subagent.save()
        self.moment = subagent.moment
        work = {"agentId": subagent.agent_id, "totalToolUseCount": step.calls}
        self._result(call_id, step.report, is_error=False, toolUseResult=work)

    def _call(self, tool: str, arguments: dict[str, str]) -> str:
        call_id = f"toolu_{self._next_id()[:8]}"
        block = {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}
        self._message("assistant", [block])
        return call_id

    def _result(self, call_id: str, text: str, is_error: bool, **more: object) -> None:
        block = {"type": "tool_result", "tool_use_id": call_id, "content": text}
        self._message("user", [{**block, "is_error": is_error}], **more)

    def _message(self, role: str, content: object, **more: object) -> None:
        self._entry(role, message={"role": role, "content": content}, **more)

    def _entry(self, kind: str, **more: object) -> None:
        self.moment += ENTRY_INTERVAL
        entry = {
            "type": kind,
            "uuid": self._next_id(),
            "parentUuid": self.entry_ids[-1] if self.entry_ids else None,
            "sessionId": self.session_id,
            "isSidechain": bool(self.agent_id),
            **({"agentId": self.agent_id} if self.agent_id else {}),
            "cwd": self.session.directory,
            "timestamp": f"{self.moment.isoformat(timespec='milliseconds')}Z",
            **more,
        }
        self.entry_ids.append(self._next_id())
        self._lines.append(json.dumps(entry) + "\n")

    def _next_id(self) -> str:
        return _stable_id(f"{self.session_id}/{self.agent_id}/{len(self.entry_ids)}")
