"""Example payloads, and a loopback stand-in that follows the mem0 Platform's API reference."""

import json
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "m0-stand-in-key"
TEXT = "pnpm install stops with ERR_PNPM_OUTDATED_LOCKFILE unless pnpm-lock.yaml is committed."


def payload(text=TEXT, metadata=None, **fields):
    """A payload that is valid once stamped."""
    return {
        "text": text,
        "app_id": "shop",
        "run_id": "2026-03-01-manual-ci",
        "metadata": {
            "type": "semantic",
            "category": "technical",
            "importance": "high",
            "confidence": 0.9,
            "trigger": "manual-harvest",
            "source": "docs/ci.md",
            **(metadata or {}),
        },
        **fields,
    }


def ledger_lines(home):
    days = sorted((home.path / "ledgers" / "harvest-runs").glob("*.jsonl"))
    return [json.loads(line) for day in days for line in day.read_bytes().splitlines()]


@dataclass
class Reply:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


class Mem0Platform(ThreadingHTTPServer):
    """Each write becomes an event that goes through `statuses`, one a poll, and keeps the last.

    A status may also be a `Reply`. `on_add` sees each write, and may return a `Reply` instead.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.statuses = ["SUCCEEDED"]
        self.on_add = lambda body: None
        self.paths = []
        self.adds = []
        self.events = {}
        self.searchable = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Some tests kill the client in the middle of a request."""

    def answer(self, path, authorization, body):
        self.paths.append(path)
        if authorization != f"Token {KEY}":
            return Reply(401, {"detail": "Invalid API key."})
        if path == "/v1/ping/":
            return Reply(200, {"org_id": "org", "project_id": "project", "user_email": None})
        if path == "/v3/memories/add/":
            return self.add(body)
        if path == "/v3/memories/search/":
            return Reply(200, {"results": self.searchable})
        return self.event(path.removeprefix("/v1/event/").removesuffix("/"))

    def add(self, body):
        self.adds.append(body)
        if reply := self.on_add(body):
            return reply
        event_id = str(uuid.uuid4())
        self.events[event_id] = list(self.statuses)
        return Reply(200, {"message": "Queued.", "status": "PENDING", "event_id": event_id})

    def event(self, event_id):
        if event_id not in self.events:
            return Reply(404, {"detail": "Not found."})
        coming = self.events[event_id]
        status = coming.pop(0) if len(coming) > 1 else coming[0]
        if isinstance(status, Reply):
            return status
        event = {"id": event_id, "event_type": "ADD", "status": status, "results": []}
        if status == "SUCCEEDED":
            event["results"] = [{"id": f"memory-of-{event_id}", "event": "ADD"}]
        if status == "FAILED":
            event["error"] = "Embedding backend gave up <after 3 tries>."
        return Reply(200, event)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        reply = self.server.answer(self.path, self.headers["Authorization"], body)
        data = json.dumps(reply.body).encode()
        self.send_response(reply.status)
        sent = {"Content-Type": "application/json", "Content-Length": len(data), **reply.headers}
        for name, value in sent.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass
