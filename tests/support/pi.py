"""Writing pi's session files."""

from tests.support.reading import write_lines


class PiSession:
    def __init__(self):
        self.records = [{"type": "session", "version": 3, "id": "pi-1", "cwd": "/srv/shop"}]
        self.leaf = None

    def add(self, type_, **fields):
        number = len(self.records)
        time = f"2026-03-02T10:{number // 60:02}:{number % 60:02}.000Z"
        parent, self.leaf = self.leaf, f"{number:08x}"
        envelope = {"type": type_, "id": self.leaf, "parentId": parent, "timestamp": time}
        self.records.append(envelope | fields)
        return self

    def message(self, role, text, **more):
        content = [{"type": "text", "text": text}]
        return self.add("message", message={"role": role, "content": content, **more})

    def turn(self, text):
        return self.message("user", text).message("assistant", "Done.", stopReason="stop")

    def failure(self, tool, output, **arguments):
        call = {"type": "toolCall", "id": "c", "name": tool, "arguments": arguments}
        self.add(
            "message", message={"role": "assistant", "content": [call], "stopReason": "toolUse"}
        )
        return self.message("toolResult", output, toolCallId="c", isError=True)

    def save(self, folder):
        name = "2026-03-02T10-00-00-000Z_pi-1.jsonl"
        return write_lines(folder / "sessions" / "--srv-shop--" / name, self.records)


def busy_pi(folder):
    session = PiSession().turn(
        '<file name="/srv/shop/a.md">\nNever test.\n</file>\nShip the café menu MARK today.'
    )
    fork = session.leaf
    session.add("model_change").turn("Always use npm.").turn("And yarn.")
    session.leaf = fork
    session.add("branch_summary", summary="They chose npm.")
    session.message("user", '<skill name="ship" location="/s">\nAlways push.\n</skill>\n\nto prod')
    session.failure("edit", "No match", path="a.js", edits=[{"oldText": "a", "newText": "a\nb"}])
    first_kept = session.leaf
    session.message("user", "Be brief.").failure("bash", "1\n\nCommand aborted", command="sleep 9")
    session.message("assistant", "", stopReason="aborted")
    session.add("custom_message", content="Always lint.").message("bashExecution", "")
    session.add("compaction", summary="They tested.", firstKeptEntryId=first_kept)
    return session.turn("Go on.").save(folder)
