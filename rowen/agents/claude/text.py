"""Telling a person's words from the text that Claude Code writes in their name."""

import re
from itertools import takewhile
from textwrap import dedent

from rowen.agents.authors import is_relayed, own_words
from rowen.schemas.events import Action, Form, Kind

INTERRUPTED = "[Request interrupted by user"
REJECTED = ("The user doesn't want to proceed", "The user doesn't want to take this action")
TOOL_LOADED = "Tool loaded."
FEEDBACK = re.compile(
    r"(?:the user said|following reason for the rejection):\s*(.*?)"
    r"(?:\n\nNote: The user's next message.*)?\Z",
    re.DOTALL,
)
CLARIFY_TEMPLATE = "The user wants to clarify these questions."
COLLATERAL = re.compile(r"(?:<tool_use_error>)?(?:Sibling tool call errored|Cancelled: parallel)")
HANDOVER = "Implement the following plan"
MACHINE_TEXT = re.compile(
    r"<(?:local-command-\w+|(?:task|agent)-notification|bash-(?:input|stdout|stderr)|[\w-]+-hook)\b"
    r'|\{\s*"task_id"\s*:|Caveat: The messages below|\w+ hook feedback:|Operation stopped by hook:'
    r"|This session is being continued from a previous conversation"
)
# With no arguments, these only work the client.
CLIENT_COMMAND = re.compile(
    r"/(?:clear|compact|config|context|cost|doctor|effort|exit|help|hooks|ide|login|logout|mcp"
    r"|model|permissions|plugin|quit|resume|rewind|status|usage)"
)
SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s|\Z)")
HAND_BACK = "[Subagent hand-back]"
SENDER = re.compile(r'<agent-message from="([^"]+)"')
REPORT_SENT_APART = re.compile(r".{0,200}delivered to you as a message")
# Each attempt ends at the next opening tag, so that unclosed ones cannot make the search slow.
INJECTED = re.compile(
    r"<system-reminder>(?:[^<]++|<(?!/?system-reminder>))*+</system-reminder>"
    r"|<(ide_\w+)>(?:[^<]++|<(?!/?ide_))*+</\1>"
)
ACTIONS: dict[str, Action] = {
    "Bash": "shell",
    "PowerShell": "shell",
    "Read": "read",
    "Edit": "edit",
    "MultiEdit": "edit",
    "NotebookEdit": "edit",
    "Write": "write",
    "Grep": "search",
    "Glob": "search",
    "LS": "search",
    "WebFetch": "web",
    "WebSearch": "web",
    "Task": "delegate",
    "Agent": "delegate",
    "AskUserQuestion": "ask",
    "ExitPlanMode": "plan",
    "exit_plan_mode": "plan",
}


def authored(text: str) -> tuple[Kind, str, Form | None]:
    """What the text of a user entry is. The text comes back empty if it is of no use."""
    text = without_injected(text)
    if text.startswith(("<command-name>", "<command-message>")):
        name = tagged("command-name", text).removeprefix("/")
        typed = f"/{name} {own_words(tagged('command-args', text))}".strip()
        return "prompt", typed if name and not CLIENT_COMMAND.fullmatch(typed) else "", "command"
    if MACHINE_TEXT.match(text):
        return "notice", "", None
    if is_relayed(text):
        return "notice", text, "message"
    if text.startswith(HANDOVER):
        return "notice", text, "handover"
    return "prompt", own_words(text), None


def typed_words(text: str) -> str:
    kind, words, _ = authored(text)
    return words if kind == "prompt" else ""


def report_in(text: str) -> str:
    """A subagent's own words. Later versions indent them under a preface."""
    _, is_framed, framed = text.partition(HAND_BACK)
    if not is_framed:
        return text
    body = (framed.partition("report follows:")[2] or framed.partition("\n")[2]).lstrip("\r\n")
    indented = takewhile(lambda line: not line[:1].strip(), body.split("\n"))
    return dedent("\n".join(indented)).strip() or body.partition("</agent-message>")[0].strip()


def without_injected(text: str) -> str:
    if "</system-reminder>" in text or "</ide_" in text:
        text = INJECTED.sub("", text)
    return text.strip()


def rejection_feedback(text: str) -> str:
    feedback = FEEDBACK.search(text)
    return (
        "" if not feedback or feedback[1].startswith(CLARIFY_TEMPLATE) else own_words(feedback[1])
    )


def tagged(tag: str, text: str) -> str:
    """The text inside the outermost `<tag>`."""
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()


def tagged_count(tag: str, text: str) -> int | None:
    digits = tagged(tag, text)
    return int(digits) if digits.isdecimal() and len(digits) < 16 else None
