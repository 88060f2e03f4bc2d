"""Writing Copilot CLI's session files."""

from uuid import UUID

from tests.support.reading import write_lines

SESSION = "70000000-0000-4000-8000-000000000001"


class CopilotSession:
    def __init__(self):
        self.records = []
        context = {"cwd": "/srv/shop", "branch": "main"}
        self.add("session.start", sessionId=SESSION, copilotVersion="1.0.102", context=context)

    def add(self, type_, subagent=None, **data):
        number = len(self.records)
        time = f"2026-03-02T10:{number // 60:02}:{number % 60:02}.000Z"
        record = {"type": type_, "data": data, "id": str(UUID(int=number)), "timestamp": time}
        self.records.append(record | ({"agentId": subagent} if subagent else {}))
        return self

    def prompt(self, text, **more):
        return self.add("user.message", content=text, transformedContent=f"Now. {text}", **more)

    def reply(self, text):
        return self.add("assistant.message", content=text)

    def call(self, tool, **arguments):
        return self.add("tool.execution_start", toolCallId="c", toolName=tool, arguments=arguments)

    def result(self, text, code=None):
        outcome = (
            {"error": {"message": text, "code": code}} if code else {"result": {"content": text}}
        )
        return self.add("tool.execution_complete", toolCallId="c", success=not code, **outcome)

    def save(self, folder):
        return write_lines(folder / "session-state" / SESSION / "events.jsonl", self.records)


def busy_copilot(folder):
    session = CopilotSession().prompt("Ship the café menu MARK today.")
    session.add("system.message", content="You are an interactive CLI tool.").reply("I will.")
    session.call("bash", command="pnpm test")
    session.result("<command started in background with shellId: tests>")
    session.call("read_bash", shellId="tests")
    session.result("1 failed\n<shellId: tests completed with exit code 2>")
    session.call("task", prompt="Count.").result("Agent started in background with agent_id: a-1.")
    session.prompt("Count.", subagent="sub").add("assistant.message", "sub", content="Nine.")
    session.add("subagent.completed", "sub", toolCallId="c", totalToolCalls=3, totalTokens=90)
    session.call("read_agent", agent_id="a-1")
    session.result("Agent is idle. agent_id: a-1, status: idle, elapsed: 9s\n\n[Turn 0]\nNine.")
    session.call("edit", path="/srv/shop/a.js", old_str="a", new_str="b")
    denied = {"kind": "denied-interactively-by-user", "feedback": "Never edit a.js."}
    session.add("permission.completed", toolCallId="c", result=denied).result("No", "rejected")
    session.add("abort", reason="user_initiated").prompt("Go on.").reply("Done.")
    session.add("hook.end", hookType="agentStop", output={"decision": "block", "reason": "Lint."})
    session.prompt("Lint.", delivery="queued").prompt("Use a skill.", source="skill-pdf")
    session.call("ask_user", question="Which?").result("User responded: The blue one.")
    session.add("abort", reason="autopilot_credit_limit").add("abort", reason="user_abort")
    session.add("session.compaction_complete", success=True, summaryContent="They tested.")
    return session.prompt("And tax.", delivery="steering").save(folder)
