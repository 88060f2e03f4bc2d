"""Running a hook, and the quick look that is all that most tool calls need.

An agent waits for this before and after every call. Importing `json`, `re` or `pathlib` would
double that wait, so they come only once there may be something to say.
"""

import os
import sys
from _json import make_scanner

from rowen.agents.message import Message, message_from, strings_in
from rowen.guards.calls import calls_of
from rowen.guards.screen import screened

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EVENTS = (
    "session-start",
    "subagent-start",
    "prompt",
    "pre-tool",
    "post-tool",
    "stop",
    "session-end",
)
MAX_MESSAGE_BYTES = 16 << 20
MAX_ID_CHARACTERS = 128
USUAL_HOMES = {"linux": "~/.local/share/rowen", "darwin": "~/Library/Application Support/rowen"}


def run_hook(home: str, event: str, agent: str) -> None:
    """Read the agent's message from stdin, and print the answer, if there is one."""
    try:
        message = message_from(agent, event, _read_fields())
        if message.session_id:
            _note_run(home, agent)
        if not _may_need_answer(home, message):
            return
        if sys.flags.no_site:
            import site

            site.main()
        from rowen.feed.answers import print_answer

        print_answer(home, message)
    except Exception as error:  # Whatever is wrong with Rowen, the agent's session goes on.
        from rowen.text import printable

        problem = printable(f"{type(error).__name__}: {error}")
        print(f"rowen: the {event} hook did nothing. {problem}", file=sys.stderr)


def usual_home() -> str | None:
    """The default home, where that is plain. Asking `Home` takes longer than a whole hook."""
    default = USUAL_HOMES.get(sys.platform)
    if data := os.environ.get("XDG_DATA_HOME", "").strip():
        default = f"{data}/rowen" if sys.platform == "linux" and os.path.isabs(data) else None
    home = os.environ.get("ROWEN_HOME") or default
    return os.path.expanduser(home) if home else None


def state_file(home: str, session_id: str, name: str) -> str:
    safe_id = "".join(one for one in session_id[:MAX_ID_CHARACTERS] if one.isalnum() or one in "-_")
    return f"{home}/feed/sessions/{safe_id}.{name}"


def _read_fields() -> "dict[str, Any]":
    data = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(MAX_MESSAGE_BYTES + 1)
    if len(data) > MAX_MESSAGE_BYTES:
        # An agent may take a broken pipe for a failure of the hook.
        while sys.stdin.buffer.read(MAX_MESSAGE_BYTES):
            pass
        raise ValueError(f"The agent's message is over {MAX_MESSAGE_BYTES >> 20} MB.")
    return _parsed(data) if data.strip() else {}


def _note_run(home: str, agent: str) -> None:
    """By this, `doctor` can tell that an agent really runs its hooks."""
    try:
        if os.path.isdir(home):
            os.makedirs(f"{home}/feed/ran", exist_ok=True)
            open(f"{home}/feed/ran/{agent}", "wb").close()
    except OSError:
        pass


def _may_need_answer(home: str, message: Message) -> bool:
    if message.event == "pre-tool":
        return message.starts_subagent or _may_match_guard(home, message)
    if message.event == "post-tool":
        is_owed = os.path.exists(state_file(home, message.session_id, "unsaid"))
        return is_owed or _may_match_hint(home, message)
    if message.event == "stop":
        return any(not guard["call"] for guard in _exported(home, "guards"))
    return True


def _may_match_guard(home: str, message: Message) -> bool:
    calls = calls_of(message.tool_name, message.tool_input)
    return bool(screened(_exported(home, "guards"), calls, message.cwd))


def _may_match_hint(home: str, message: Message) -> bool:
    if not message.failure():
        return False
    call = "\n".join(strings_in(message.tool_input))
    return any(hint["program"] in call for hint in _exported(home, "hints"))


def _exported(home: str, name: str) -> "list[Any]":
    """Every project's guards or hints. Finding the project is left for when one may match."""
    try:
        with open(f"{home}/feed/{name}.json", "rb") as file:
            return [one for listed in _parsed(file.read()).values() for one in listed]
    except FileNotFoundError:
        return []


class _Decoder:
    """The settings that `json.loads` gives to the scanner."""

    strict = True
    object_hook = object_pairs_hook = None
    parse_int, parse_float, parse_constant = int, float, float


def _parsed(data: bytes) -> "dict[str, Any]":
    """A JSON object, read by the scanner behind `json.loads`."""
    try:
        value, _ = make_scanner(_Decoder)(data.decode(), 0)  # type: ignore[arg-type]
    except Exception:
        # This also reads other encodings and leading space, and says what is wrong.
        import json

        value = json.loads(data)
    if not isinstance(value, dict):
        raise ValueError("Expected a JSON object.")
    return value
