"""Invented Codex and Gemini transcripts."""

import hashlib
import json

from tests.support.reading import write_lines


def time_ordered_id(moment):
    return f"019d0000-{moment:04x}-7000-8000-000000000000"


class Rollout:
    """A Codex session. Each method adds records and returns the rollout, so calls chain."""

    def __init__(self, born=1, **meta):
        self.born = born
        self.id = time_ordered_id(born)
        self.records = []
        self.add("session_meta", **{"id": self.id, "cwd": "/srv/shop", **meta})

    def add(self, record_type, **payload):
        self.records.append({"type": record_type, "payload": payload})
        return self

    def replay(self, parent, with_meta=True):
        self.records += parent.records[0 if with_meta else 1 :]
        return self

    def turn(self, moment):
        return self.add("event_msg", type="task_started", turn_id=time_ordered_id(moment))

    def message(self, role, text):
        return self.add("response_item", type="message", role=role, content=[{"text": text}])

    def prompt(self, text):
        return self.message("user", text).add("event_msg", type="user_message", message=text)

    def reply(self, text):
        return self.add("event_msg", type="agent_message", message=text).message("assistant", text)

    def item(self, **item):
        return self.add("event_msg", type="item_completed", item=item)

    def call(self, name, arguments, output, meanwhile=None):
        call = {"call_id": f"call_{len(self.records)}", "name": name}
        if isinstance(arguments, str):
            self.add("response_item", type="custom_tool_call", input=arguments, **call)
        else:
            self.add("response_item", type="function_call", arguments=json.dumps(arguments), **call)
        if meanwhile:
            self.item(**{"id": call["call_id"], **meanwhile})
        return self.add("response_item", type="function_call_output", output=output, **call)

    def shell(self, command, output="ok", exit_code=0):
        header = f"Chunk ID: 1a\nWall time: 0.1 seconds\nProcess exited with code {exit_code}"
        return self.call("exec_command", {"cmd": command}, f"{header}\nOutput:\n{output}\n")

    def save(self, folder):
        name = f"rollout-2026-03-02T10-{self.born:02}-00-{self.id}.jsonl"
        stamped = [
            {"timestamp": f"2026-03-02T10:{self.born:02}:00.{number:03}Z", "ordinal": number, **row}
            for number, row in enumerate(self.records)
        ]
        return write_lines(folder / "sessions" / "2026" / "03" / "02" / name, stamped)


class Chat:
    """A Gemini session, which can be saved in either form."""

    def __init__(self, session_id="chat1", project="/srv/shop"):
        self.header = {
            "sessionId": session_id,
            "projectHash": hashlib.sha256(project.encode()).hexdigest(),
            "startTime": "2026-03-02T10:00:00.000Z",
        }
        self.records = []

    def message(self, message_type, content, **more):
        number = len(self.records)
        stamp = {"id": f"m{number}", "timestamp": f"2026-03-02T10:00:{number:02}.000Z"}
        self.records.append({**stamp, "type": message_type, "content": content, **more})
        return self

    def call(self, name, arguments, status="success", **response):
        result = [{"functionResponse": {"name": name, "response": response}}]
        call = {"name": name, "args": arguments, "status": status, "result": result}
        return self.message("gemini", "", toolCalls=[call])

    def shell(self, command, output):
        return self.call("run_shell_command", {"command": command}, output=output)

    def path(self, folder, suffix):
        return folder / "tmp" / "shop" / "chats" / f"session-{self.header['sessionId']}{suffix}"

    def save_lines(self, folder):
        return write_lines(self.path(folder, ".jsonl"), [self.header, *self.records])

    def save_document(self, folder):
        path = self.path(folder, ".json")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(json.dumps({**self.header, "messages": self.records}, indent=2).encode())
        return path
