"""A scripted model behind a loopback stand-in for OpenAI's chat completions API."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Asked:
    reply_type: str
    instructions: str
    text: str
    body: dict


@dataclass
class Refusal:
    """What a script returns to answer with an HTTP error."""

    status: int = 400
    message: str = "The script refused this request."
    code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class CutOff:
    """What a script returns for a reply that stops at the token limit."""

    reply: object


class ScriptedModel(ThreadingHTTPServer):
    """Set `script` to a function from an `Asked` to a dict, prose, a `CutOff` or a `Refusal`.

    Set `usage` to a function that changes the usage which each reply reports.
    """

    spec = "openai-compatible:scripted"
    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reset()

    def reset(self):
        self.requests = []
        self.script = lambda asked: Refusal(message="This test set no script.")
        self.usage = lambda usage: usage

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        messages = body["messages"]
        asked = Asked(
            reply_type=body["response_format"]["json_schema"]["name"],
            instructions=messages[0]["content"],
            text=next(message["content"] for message in messages if message["role"] == "user"),
            body=body,
        )
        self.server.requests.append(asked)
        reply = self.server.script(asked)
        if isinstance(reply, Refusal):
            error = {"message": reply.message, "type": "invalid_request_error", "code": reply.code}
            self.answer(reply.status, {"error": error}, reply.headers)
        else:
            payload = completion(body, reply)
            self.answer(200, {**payload, "usage": self.server.usage(payload["usage"])}, {})

    def answer(self, status, payload, headers):
        data = json.dumps(payload).encode()
        self.send(status, data, {"Content-Type": "application/json", **headers})

    def send(self, status, data, headers):
        # A client that has timed out or been stopped is no longer listening.
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(data), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


def completion(body, reply):
    finish_reason = "length" if isinstance(reply, CutOff) else "stop"
    reply = reply.reply if isinstance(reply, CutOff) else reply
    content = reply if isinstance(reply, str) else json.dumps(reply)
    prompt_tokens = sum(len(message["content"] or "") for message in body["messages"]) // 4
    message = {"role": "assistant", "content": content}
    return {
        "id": "chatcmpl-scripted",
        "object": "chat.completion",
        "created": 1,
        "model": body["model"],
        "choices": [{"index": 0, "finish_reason": finish_reason, "message": message}],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": len(content) // 4,
            "total_tokens": prompt_tokens + len(content) // 4,
        },
    }
