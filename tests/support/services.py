"""Loopback stand-ins for the model services of Codex CLI, Gemini CLI and Copilot CLI.

They work as `ScriptedAnthropic` does: `script` is a function from a `Message` to prose, a
`ToolUse` or a `Refusal`. `requests` holds each `Message` that came, and `headers` the last one's.
"""

import json

from tests.support.anthropic import Message, ToolUse
from tests.support.model import Handler, Refusal, ScriptedModel


class StreamingService(ScriptedModel):
    """A subclass has a `path`, a way to `read` a request, and the `events` of a reply."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = StreamHandler


class StreamHandler(Handler):
    def do_POST(self):
        service = self.server
        data = self.rfile.read(int(self.headers["Content-Length"]))
        if service.path not in self.path:
            return self.answer(404, {"error": {"message": "Not found"}}, {})
        asked = service.read(json.loads(data))
        service.requests.append(asked)
        service.headers = self.headers
        reply = service.script(asked)
        if isinstance(reply, Refusal):
            error = {"message": reply.message, "code": reply.code or reply.status}
            return self.answer(reply.status, {"error": error}, reply.headers)
        events = service.events(reply, number=len(service.requests))
        lines = (f"data: {one if one == '[DONE]' else json.dumps(one)}\n\n" for one in events)
        return self.send(200, "".join(lines).encode(), {"Content-Type": "text/event-stream"})


def strings_in(value):
    """Every string in a piece of JSON, a line each."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(filter(None, map(strings_in, value)))
    return value if isinstance(value, str) else ""


class ScriptedResponses(StreamingService):
    """OpenAI's Responses API. Call a tool as `NAMESPACE.NAME`, and a custom one with a string."""

    path = "/v1/responses"

    def read(self, body):
        spaces = [space for item in body["input"] for space in item.get("tools", [])]
        tools = [f"{space['name']}.{tool['name']}" for space in spaces for tool in space["tools"]]
        said = [item for item in body["input"] if "tools" not in item]
        return Message(body.get("instructions", ""), strings_in(said), tools, body)

    def events(self, reply, number):
        if isinstance(reply, ToolUse):
            namespace, name = reply.name.split(".")
            item = {"call_id": f"call_{number}", "namespace": namespace, "name": name}
            if isinstance(reply.input, str):
                item |= {"type": "custom_tool_call", "input": reply.input}
            else:
                item |= {"type": "function_call", "arguments": json.dumps(reply.input)}
        else:
            item = {"type": "message", "id": f"msg_{number}", "role": "assistant"}
            item |= {"content": [{"type": "output_text", "text": reply}]}
        response = {"id": f"resp_{number}"}
        usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {**response, "usage": usage}},
        ]


class ScriptedGemini(StreamingService):
    """The Gemini API."""

    path = ":streamGenerateContent"

    def read(self, body):
        declared = (one for tool in body.get("tools", []) for one in tool["functionDeclarations"])
        instructions = strings_in(body.get("systemInstruction"))
        tools = [one["name"] for one in declared]
        return Message(instructions, strings_in(body["contents"]), tools, body)

    def events(self, reply, number):
        if isinstance(reply, ToolUse):
            part = {"functionCall": {"name": reply.name, "args": reply.input}}
        else:
            part = {"text": reply}
        content = {"role": "model", "parts": [part]}
        return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


class ScriptedChat(StreamingService):
    """OpenAI's chat completions, with tools."""

    path = "/v1/chat/completions"

    def read(self, body):
        system, *messages = body["messages"]
        tools = [tool[tool["type"]]["name"] for tool in body.get("tools", [])]
        return Message(strings_in(system["content"]), strings_in(messages), tools, body)

    def events(self, reply, number):
        if isinstance(reply, ToolUse):
            function = {"name": reply.name, "arguments": json.dumps(reply.input)}
            call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
            delta, reason = {"tool_calls": [call]}, "tool_calls"
        else:
            delta, reason = {"content": reply}, "stop"
        choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}
        chunk = {"id": f"chatcmpl-{number}", "object": "chat.completion.chunk", "created": 1}
        return [{**chunk, "model": "scripted", "choices": [choice]}, "[DONE]"]
