"""Telling a person's words from the text that Claude Code writes in their name."""

import re

from rowen.schemas.events import Action, Form

INTERRUPTED = "[Request interrupted by user"
REJECTED = ("The user doesn't want to proceed", "The user doesn't want to take this action")
FEEDBACK = re.compile(
    r"(?:the user said|following reason for the rejection):\s*(.*?)"
    r"(?:\n\nNote: The user's next message.*)?\Z",
    re.DOTALL,
)
CLARIFY_TEMPLATE = "The user wants to clarify these questions."
COLLATERAL = re.compile(r"(?:<tool_use_error>)?(?:Sibling tool call errored|Cancelled: parallel)")
HANDOVER = "Implement the following plan"
MACHINE_TEXT = re.compile(
    r"<(?:local-command-\w+|(?:task|agent)-notification|bash-(?:input|stdout|stderr)|teammate-message"
    r"|user-prompt-submit-hook|session-start-hook|post-tool-use-hook)\b|Caveat: The messages below"
    r"|Stop hook feedback:|Operation stopped by hook:"
)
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


def typed_words(text: str) -> tuple[str, Form | None]:
    """What a person typed in a user entry, which may be nothing, and in which form."""
    text = without_injected(text)
    if text.startswith(("<command-name>", "<command-message>")):
        return tagged("command-args", text), "command"
    if MACHINE_TEXT.match(text):
        return "", None
    return text, "handover" if text.startswith(HANDOVER) else None


def without_injected(text: str) -> str:
    if "</system-reminder>" in text or "</ide_" in text:
        text = INJECTED.sub("", text)
    return text.strip()


def rejection_feedback(text: str) -> str:
    feedback = FEEDBACK.search(text)
    return "" if not feedback or feedback[1].startswith(CLARIFY_TEMPLATE) else feedback[1].strip()


def tagged(tag: str, text: str) -> str:
    """The text inside the outermost `<tag>`."""
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()


def tagged_count(tag: str, text: str) -> int | None:
    digits = tagged(tag, text)
    return int(digits) if digits.isdecimal() and len(digits) < 16 else None
