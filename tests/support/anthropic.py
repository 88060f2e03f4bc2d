"""A loopback stand-in for Anthropic's Messages API, for its SDK and for the Claude Code CLI."""

import json
from dataclasses import dataclass
from urllib.parse import urlsplit

from tests.support.model import CutOff, Handler, Refusal, ScriptedModel

ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


@dataclass
class Message:
    """A request. `text` is all the text of its messages, tool results included."""

    instructions: str
    text: str
    tools: list
    body: dict


@dataclass
class ToolUse:
    """What a script returns to call a tool."""

    name: str
    input: dict


class ScriptedAnthropic(ScriptedModel):
    """Set `script` to a function from a `Message` to a reply.

    A reply is prose, a `ToolUse`, a `CutOff`, a `Refusal`, or a dict, which is sent as the
    structured output that the request asked for.
    """

    spec = "anthropic:claude-haiku-4-5"

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = MessagesHandler
        self.url = f"http://127.0.0.1:{self.server_port}"

    @property
    def environment(self):
        """The variables that send a client here, and nowhere else."""
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "unused",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }


class MessagesHandler(Handler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if urlsplit(self.path).path != "/v1/messages":
            return self.refuse(Refusal(404, "Not found"))
        asked = Message(
            instructions=text_of(body.get("system", "")),
            text=text_of(body["messages"]),
            tools=[tool["name"] for tool in body.get("tools", [])],
            body=body,
        )
        self.server.requests.append(asked)
        reply = self.server.script(asked)
        if isinstance(reply, Refusal):
            return self.refuse(reply)
        message = message_for(asked, reply, number=len(self.server.requests))
        if not body.get("stream"):
            return self.answer(200, message, {})
        lines = (
            f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in stream(message)
        )
        return self.send(200, "".join(lines).encode(), {"Content-Type": "text/event-stream"})

    def refuse(self, refusal):
        error = {"type": ERROR_TYPES.get(refusal.status, "api_error"), "message": refusal.message}
        self.answer(refusal.status, {"type": "error", "error": error}, refusal.headers)


def text_of(content):
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text") or text_of(part.get("content", "")) for part in content)


def message_for(asked, reply, number):
    is_cut_off = isinstance(reply, CutOff)
    reply = reply.reply if is_cut_off else reply
    if isinstance(reply, dict):
        reply = ToolUse(asked.tools[-1], reply) if asked.tools else json.dumps(reply)
    if isinstance(reply, ToolUse):
        block = {"type": "tool_use", "id": f"toolu_{number}", **vars(reply)}
        stop_reason = "tool_use"
    else:
        block, stop_reason = {"type": "text", "text": reply}, "end_turn"
    return {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": asked.body["model"],
        "content": [block],
        "stop_reason": "max_tokens" if is_cut_off else stop_reason,
        "stop_sequence": None,
        "usage": {
            "input_tokens": len(asked.instructions + asked.text) // 4,
            "output_tokens": len(json.dumps(block)) // 4,
        },
    }


def stream(message):
    [block] = message["content"]
    if block["type"] == "text":
        empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty = {**block, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    usage = message["usage"]
    start = {**message, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    return [
        {"type": "message_start", "message": start},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
            "usage": {"output_tokens": usage["output_tokens"]},
        },
        {"type": "message_stop"},
    ]
