"""Invented Claude Code transcripts, written a turn at a time."""

import json
import uuid
from datetime import datetime, timedelta


class Transcript:
    """Each method appends entries to the file and returns the transcript, so calls chain."""

    def __init__(self, folder, session_id="s1", cwd="/srv/shop", start="2026-03-02T10:00:00"):
        self.path = folder / "projects" / cwd.replace("/", "-") / f"{session_id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch()
        self.session_id = session_id
        self.cwd = str(cwd)
        self.moment = datetime.fromisoformat(start)
        self.entry_ids = []

    def entry(self, kind, content=None, **more):
        seed = f"{self.session_id}/{len(self.entry_ids)}"
        self.moment += timedelta(seconds=10)
        record = {
            "type": kind,
            "uuid": str(uuid.uuid5(uuid.NAMESPACE_URL, seed)),
            "parentUuid": self.entry_ids[-1] if self.entry_ids else None,
            "sessionId": self.session_id,
            "cwd": self.cwd,
            "timestamp": f"{self.moment.isoformat(timespec='milliseconds')}Z",
            **more,
        }
        if content is not None:
            record["message"] = {"role": kind, "content": content}
        self.entry_ids.append(record["uuid"])
        with self.path.open("a", encoding="utf-8", newline="\n") as file:
            file.write(json.dumps(record) + "\n")
        return self

    def prompt(self, text):
        return self.entry("user", text)

    def reply(self, text):
        return self.entry("assistant", [{"type": "text", "text": text}])

    def thinking(self, text):
        return self.entry("assistant", [{"type": "thinking", "thinking": text}])

    def call(self, tool, arguments, result="ok", is_error=False, **more):
        call_id = f"toolu_{self.session_id}_{len(self.entry_ids)}"
        self.entry(
            "assistant", [{"type": "tool_use", "id": call_id, "name": tool, "input": arguments}]
        )
        block = {"type": "tool_result", "tool_use_id": call_id, "content": result}
        return self.entry("user", [{**block, "is_error": is_error}], **more)

    def shell(self, command, output="ok", is_error=False):
        return self.call("Bash", {"command": command}, output, is_error)

    def missing_program(self, program, is_fixed=True):
        output = f"Exit code 127\nbash: {program}: command not found"
        self.shell(f"{program} --version", output, is_error=True)
        return self.shell(f"npx {program} --version").reply("It runs.") if is_fixed else self

    def rejection(self, command, feedback):
        refusal = (
            "The user doesn't want to proceed with this tool use. The tool use was rejected. "
            f"To tell you how to proceed, the user said:\n{feedback}"
        )
        return self.shell(command, refusal, is_error=True)

    def compaction(self, summary):
        self.entry("system", subtype="compact_boundary", compactMetadata={"trigger": "auto"})
        return self.entry("user", summary, isCompactSummary=True)
