"""OpenCode's sessions and messages. One set of records takes the shapes of both 1.x and 2.x."""

from typing import Any

from msgspec import Struct, field


class Times(Struct):
    """In milliseconds since 1970."""

    created: int = 0
    completed: int = 0
    start: int = 0
    end: int = 0


class ToolState(Struct):
    status: str = ""
    input: Any = None
    output: Any = None
    content: Any = None
    error: Any = None
    metadata: Any = None
    time: Times = field(default_factory=Times)


class Part(Struct):
    type: str = ""
    text: str = ""
    synthetic: bool | None = None
    ignored: bool | None = None
    tool: str = ""
    name: str = ""
    state: ToolState = field(default_factory=ToolState)
    time: Times = field(default_factory=Times)

    @property
    def is_running(self) -> bool:
        return self.type == "tool" and self.state.status not in ("completed", "error")


class Message(Struct):
    id: str = ""
    type: str = ""
    """In 1.x this is `role`, and the text of every message is in `parts`."""
    role: str = ""
    time: Times = field(default_factory=Times)
    text: str = ""
    content: list[Part] = []
    parts: list[Part] = []
    status: str = ""
    summary: Any = None
    error: Any = None
    info: "Message | None" = None
    """A 1.x export has all but the parts in here."""
    damage: list[str] = []
    """Why any of its rows could not be read."""

    @property
    def is_finished(self) -> bool:
        if self.type == "compaction":
            return self.status != "running"
        return self.type != "assistant" or bool(self.time.completed or self.error)


class Location(Struct):
    directory: str = ""


class Session(Struct):
    id: str
    parent_id: str | None = field(default=None, name="parentID")
    directory: str = ""
    location: Location = field(default_factory=Location)
    permission: Any = None


class Export(Struct):
    info: Session
    messages: list[Message]


def as_version_2(message: Message, parts: list[Part]) -> Message:
    """A 1.x message, as OpenCode itself would upgrade it."""
    texts = (one.text for one in parts if one.type == "text" and not (one.synthetic or one.ignored))
    message.type, message.content = message.role, parts
    message.text = "\n\n".join(filter(None, texts))
    if message.summary is True:
        message.status = (
            "running" if not message.is_finished else "failed" if message.error else "completed"
        )
        message.type, message.summary = "compaction", message.text
    return message
